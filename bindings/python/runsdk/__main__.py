"""The `runsdk` command."""

import os
import sys
from pathlib import Path

from ._errors import RunsdkError
from ._system import require_native_part


def main() -> None:
    try:
        require_native_part()
    except RunsdkError as error:
        sys.exit(str(error))
    program = Path(__file__).parent / "native/bin/runsdk"
    os.execv(program, ["runsdk", *sys.argv[1:]])


if __name__ == "__main__":
    main()
