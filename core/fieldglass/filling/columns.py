"""Records that are kept a field at a time, since NumPy works on one field of many wide records at half the speed."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fieldglass.arrays import Array, lengthened

_WIDE = 24  # values, as in a network's state


class Columns(dict[str, Any]):
    """Its fields are read and written like those of a structured array, and may be nested as they are."""

    def __setitem__(self, name: str, values: Any) -> None:
        if self[name] is not values:  # as it is after `+=`
            self[name][...] = values

    @classmethod
    def of(cls, records: Array) -> "Columns":
        fields = {name: records[name] for name in records.dtype.names or ()}
        return cls({name: cls.of(field) if field.dtype.names else _laid_out(field) for name, field in fields.items()})

    @property
    def count(self) -> int:
        first = next(iter(self.values()))
        return first.count if isinstance(first, Columns) else len(first)

    def lengthened(self, count: int) -> "Columns":
        return self._mapped(lambda column: _laid_out(lengthened(column, count)))

    def take(self, rows: Array) -> "Columns":
        """`rows` ascend. All of them are not copied."""
        return self if len(rows) == self.count else self._mapped(lambda column: _taken(column, rows))

    @contextmanager
    def editing(self, rows: Array) -> Iterator["Columns"]:
        yield (part := self.take(rows))
        if part is not self:
            part.put_into(self, rows)

    def put_into(self, whole: "Columns | Array", rows: Array | slice = np.s_[:]) -> None:
        for name, column in self.items():
            if isinstance(column, Columns):
                column.put_into(whole[name], rows)
            else:
                whole[name][rows] = column

    def _mapped(self, change: Callable[[Array], Array]) -> "Columns":
        return Columns({name: c._mapped(change) if isinstance(c, Columns) else change(c) for name, c in self.items()})


def _laid_out(field: Array) -> Array:
    """NumPy is slow along a short axis, so a narrow field lies with its records along the last one in memory."""
    return field.copy("F" if math.prod(field.shape[1:]) < _WIDE else "C")


def _taken(column: Array, rows: Array) -> Array:
    return column.take(rows, axis=0) if column.flags.c_contiguous else column.T.take(rows, axis=-1).T
