"""Records that are kept a field at a time, since NumPy works on one field of many wide records at half the speed."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fieldglass.arrays import Array


class Columns(dict[str, Any]):
    """Its fields are read and written like those of a structured array, and may be nested as they are."""

    def __setitem__(self, name: str, values: Any) -> None:
        if self[name] is not values:  # as it is after `+=`
            self[name][...] = values

    @classmethod
    def of(cls, records: Array) -> "Columns":
        fields = {name: records[name] for name in records.dtype.names or ()}
        return cls({name: cls.of(field) if field.dtype.names else field.copy() for name, field in fields.items()})

    def mapped(self, change: Callable[[Array], Array]) -> "Columns":
        return Columns({name: c.mapped(change) if isinstance(c, Columns) else change(c) for name, c in self.items()})

    def take(self, rows: Array) -> "Columns":
        return self.mapped(lambda column: column.take(rows, axis=0))

    def put_into(self, whole: "Columns | Array", rows: Array | slice = np.s_[:]) -> None:
        for name, column in self.items():
            if isinstance(column, Columns):
                column.put_into(whole[name], rows)
            else:
                whole[name][rows] = column
