"""Where things are, for scripts that run inside the build environment."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
ENV = Path(sys.prefix)
VERSION: str = json.loads((ROOT / "package.json").read_text())["version"]
CPP = DIST / f"runsdk-{VERSION}"


def run(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
