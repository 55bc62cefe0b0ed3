"""Our own wheel, packed from the copy that is running, and the wheels that it needs on a 64-bit Pi."""

import base64
import hashlib
import io
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from importlib import metadata, util
from pathlib import Path

from packaging.requirements import Requirement

from fieldglass.errors import OutageError

_PACKAGES = ("", "_cli", "_converters", "_device", "_gateway", "_hardware", "_simulation", "_training")
_NEWEST_GLIBC = {"3.10": 35, "3.11": 36, "3.12": 39, "3.13": 41}  # JetPack 6, Bookworm, Ubuntu 24.04, Trixie
_BOARD = {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": "aarch64", "extra": "pi"}


def own_wheel() -> tuple[str, bytes]:
    installed, files = metadata.distribution("fieldglass"), dict[str, bytes]()
    for package in _PACKAGES:
        spec = util.find_spec(f"fieldglass{package}")
        assert spec and spec.origin
        root = Path(spec.origin).parent
        inside = (path for path in sorted(root.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
        files |= {path.relative_to(root.parent).as_posix(): path.read_bytes() for path in inside}
    name = f"fieldglass-{installed.version}"
    for part in ("METADATA", "WHEEL", "entry_points.txt", "licenses/LICENSE"):
        files[f"{name}.dist-info/{part}"] = (installed.read_text(part) or "").encode()
    listing = "".join(f"{path},sha256={_digest(content)},{len(content)}\n" for path, content in files.items())
    files[f"{name}.dist-info/RECORD"] = f"{listing}{name}.dist-info/RECORD,,\n".encode()

    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return f"{name}-py3-none-any.whl", wheel.getvalue()


def with_dependencies(name: str, wheel: bytes, python: str) -> dict[str, bytes]:
    """pip judges a dependency's conditions by this machine, so we ask again for what only the board would need."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / name).write_bytes(wheel)
        wanted = {f"{folder / name}[pi]", "simplejpeg"}  # install.sh says why
        while True:
            _download(wanted, folder, python)
            needed = {need for path in folder.iterdir() for need in conditional_needs(path, python)}
            if needed <= wanted:
                return {path.name: path.read_bytes() for path in folder.iterdir()}
            wanted |= needed


def conditional_needs(wheel: Path, python: str) -> Iterator[str]:
    board = _BOARD | {"python_version": python, "python_full_version": f"{python}.0"}
    [about] = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    for need in map(Requirement, metadata.PathDistribution(about).requires or ()):
        if need.marker and need.marker.evaluate(board):
            need.marker = None
            yield str(need)


def _download(wanted: set[str], folder: Path, python: str) -> None:
    glibcs = ["2014", *(f"_2_{minor}" for minor in range(17, _NEWEST_GLIBC[python] + 1))]
    options = ["--quiet", f"--dest={folder}", "--only-binary=:all:", f"--python-version={python}"]
    options += [f"--platform=manylinux{glibc}_aarch64" for glibc in glibcs]
    result = subprocess.run(
        [sys.executable, "-m", "pip", "download", *options, *wanted], capture_output=True, text=True
    )
    if result.returncode:
        raise OutageError(f"cannot fetch the wheels ({result.stderr.strip()[-300:]}); check the network")


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
