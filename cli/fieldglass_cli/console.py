"""What all commands share: how they are declared, how they print, and how they stop."""

import json
import signal
import sys
import threading
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from fieldglass.errors import InputError, SetupError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
ConfigFile = Annotated[Path, typer.Option("--config", metavar="FILE", help="A config that `fieldglass init` wrote.")]
Pictures = Annotated[list[Path], typer.Argument(metavar="PICTURES", help="Files and folders.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]

Missing = Annotated[
    list[str] | None, typer.Option(metavar="MARK", help="Stands for a missing reading, such as -200. Repeatable.")
]

BAD_INPUT = 2


def command_group(summary: str | None = None) -> typer.Typer:
    return typer.Typer(help=summary, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result), flush=True)
    else:
        for name, value in result.items():
            print(f"{name.replace('_', ' ')}: {_in_words(value)}")


def _in_words(value: Any) -> str:
    if not isinstance(value, Mapping):
        return str(value)
    if value.keys() == {"value", "low", "high"}:
        return "unknown" if value["value"] is None else "{value} (95%: {low} to {high})".format_map(value)
    return ", ".join(f"{name} {count}" for name, count in value.items()) or "none"


def show_rows(name: str, rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        show({name: rows}, as_json)
    elif rows:
        show_table(rows)


def show_table(rows: list[dict[str, Any]]) -> None:
    def text(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
        return "-" if value is None else str(value)

    cells = [list(rows[0]), *(list(map(text, row.values())) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))


def complain(problem: object) -> None:
    print("error:", " ".join(str(problem).splitlines()), file=sys.stderr)


def has_train_extra() -> bool:
    return all(map(find_spec, ("tensorflow", "keras", "sklearn", "huggingface_hub", "safetensors")))


def require_train_extra() -> None:
    if not has_train_extra():
        raise SetupError("this needs TensorFlow; from a clone, on Python 3.11 to 3.14, run `pip install '.[train]'`")


def refuse_to_overwrite(inputs: Sequence[Path | None], outputs: Sequence[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"{path} is already in use, and would be overwritten; choose another name")
        taken.add(path.resolve())


def stop_on_signal() -> threading.Event:
    """Set by the first SIGTERM or Ctrl-C. A second ends the process at once, which loses nothing stored."""
    stop = threading.Event()

    def on_signal(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # The handler interrupts the main thread, which may at that moment hold the event's lock.
        threading.Thread(target=stop.set).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    return stop
