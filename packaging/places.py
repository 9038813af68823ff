"""Where things are, for scripts that run inside the build environment."""

import json
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
ENV = Path(sys.prefix)
VERSION: str = json.loads((ROOT / "package.json").read_text())["version"]
# x86_64 or aarch64. The packages are for the machine that builds them.
MACHINE = platform.machine()
CPP = DIST / f"runsdk-{VERSION}"


def run(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
