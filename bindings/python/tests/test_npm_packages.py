"""npm packages for scripts. The Node tests cover how they are found and refused."""

import subprocess
from pathlib import Path

import pytest
import runsdk

ROOT = Path(__file__).parents[3]


def test_a_prepared_package_needs_neither_node_modules_nor_esbuild(tmp_path, monkeypatch):
    modules = tmp_path / "node_modules"
    modules.symlink_to(ROOT / "node_modules")
    command = Path(runsdk.__file__).parent / "native/bin/runsdk"
    subprocess.run([command, "packages", "decimal.js"], cwd=tmp_path, check=True)
    modules.unlink()
    monkeypatch.setenv("ESBUILD_BINARY_PATH", "/nonexistent")
    monkeypatch.chdir(tmp_path)
    with runsdk.Runtime(packages=["decimal.js"]) as runtime:
        source = "import Decimal from 'decimal.js';\nnew Decimal(0.1).plus(0.2).toString()"
        assert runtime.run_sync(source).value == "0.3"
        assert "npm packages decimal.js" in runtime.instructions()
    with pytest.raises(runsdk.RunsdkError, match="npm install lodash"):
        runsdk.Runtime(packages=["lodash"])
    with pytest.raises(runsdk.RunsdkError, match="cannot run /nonexistent"):
        runsdk.Runtime(packages=["lodash"], packages_from=ROOT)
