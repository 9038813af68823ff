"""Makes the wheel for systems other than Linux, which has no native part.

It needs only the standard library, since pip may build it where the environment cannot exist.
"""

import base64
import hashlib
import zipfile
from pathlib import Path

from places import ROOT, VERSION
from wheel_info import INFO, info_files

_TAG = "py3-none-any"


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def make_portable_wheel(folder: Path) -> Path:
    sources = ROOT / "bindings/python"
    files = {
        file.relative_to(sources).as_posix(): file.read_bytes()
        for file in sorted((sources / "runsdk").rglob("*"))
        if file.suffix in (".py", ".pyi", ".typed")
    }
    files |= {name: text.encode() for name, text in info_files(_TAG).items()}
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{INFO}/RECORD"] = f"{record}{INFO}/RECORD,,\n".encode()
    target = folder / f"runsdk-{VERSION}-{_TAG}.whl"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return target
