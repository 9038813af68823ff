"""Lets pip install from the repository, by way of `make dist` if this is Linux."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from portable_wheel import make_portable_wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if platform.system() != "Linux":
        return make_portable_wheel(Path(wheel_directory)).name
    # pip sets these for its own Python, and they would hide the build environment's packages.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    subprocess.run(["make", "dist"], check=True, env=environment)
    abi = "abi3" if sys.version_info >= (3, 12) else "cp311"
    (wheel,) = Path("dist").glob(f"runsdk-*-{abi}-manylinux*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name
