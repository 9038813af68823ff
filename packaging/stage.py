"""stage.py BUILD: lays out the npm, Python and C++ packages in dist/."""

import shutil
import sys
from pathlib import Path

import bundle
from notices import notices
from places import CPP, DIST, ENV, ROOT, VERSION, run

_CXX_LIBRARY = "libstdc++.so.6"
# A process must have only one unwinder.
_SYSTEMS_OWN = {"libgcc_s.so.1"}


def stage_cpp(build: Path) -> set[str]:
    """The application and the library must share one C++ library, so that one keeps its name."""
    users = [
        bundle.copy(build / "lib/librunsdk.so", CPP / "lib/librunsdk.so", "$ORIGIN/runsdk"),
        bundle.copy(
            build / "bin/runsdk", CPP / "bin/runsdk", "$ORIGIN/../lib:$ORIGIN/../lib/runsdk"
        ),
    ]
    libraries = bundle.libraries_of(users, _SYSTEMS_OWN)
    bundle.add_privately(libraries - {_CXX_LIBRARY}, users, CPP / "lib/runsdk")
    bundle.copy(ENV / "lib" / _CXX_LIBRARY, CPP / "lib/runsdk" / _CXX_LIBRARY)
    shutil.copytree(ROOT / "include", CPP / "include")
    for name, folder in (
        ("runsdk-config.cmake", "lib/cmake/runsdk"),
        ("runsdk-config-version.cmake", "lib/cmake/runsdk"),
        ("runsdk.pc", "lib/pkgconfig"),
    ):
        (CPP / folder).mkdir(parents=True, exist_ok=True)
        template = (ROOT / "packaging" / name).read_text()
        (CPP / folder / name).write_text(template.replace("@VERSION@", VERSION))
    programs = [build / "libexec/runsdk" / name for name in ("runsdk-worker", "runsdk-database")]
    return libraries | bundle.add_sandbox_programs(programs, CPP / "libexec/runsdk")


def stage_native(build: Path, node: Path, python: Path) -> None:
    native = python / "native"
    users = [
        bundle.copy(build / "lib/librunsdk.so", native / "lib/librunsdk.so"),
        bundle.copy(build / "bin/runsdk", native / "bin/runsdk", "$ORIGIN/../lib"),
        bundle.copy(build / "lib/runsdk.node", node / "runsdk.node", "$ORIGIN/native/lib"),
        *(
            bundle.copy(m, python / m.name, "$ORIGIN/native/lib")
            for m in build.glob("lib/_native.*")
        ),
    ]
    bundle.add_privately(bundle.libraries_of(users, _SYSTEMS_OWN), users, native / "lib")
    bundle.link_tree(CPP / "libexec", native / "libexec")
    bundle.link_tree(native, node / "native")


def main(build: Path) -> None:
    shutil.rmtree(DIST, ignore_errors=True)
    node, python = DIST / "node", DIST / "python/runsdk"
    shutil.copytree(
        ROOT / "bindings/python/runsdk", python, ignore=shutil.ignore_patterns("__pycache__")
    )
    libraries = stage_cpp(build)
    stage_native(build, node, python)
    metafile = build / "packaging/node.meta.json"
    run(ENV / "bin/node", "packaging/javascript.js", ENV / "bin/esbuild", node, metafile)
    text = notices(libraries, [metafile, *build.glob("src/**/*.meta.json")])
    for folder in (CPP, node, python):
        (folder / "THIRD-PARTY-NOTICES.txt").write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
