"""Refuses to be imported where runsdk cannot work."""

import platform

_NEEDS = (
    "runsdk needs Linux on x86-64 with glibc 2.28 or later, "
    "since its sandbox is made of Linux's own means"
)

if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
    raise ImportError(
        f"{_NEEDS}; this is {platform.system()} on {platform.machine()}. Use a container or a VM."
    )

try:
    from . import _native  # noqa: F401
except ImportError as error:
    raise ImportError(f"{_NEEDS}; its library does not load here: {error}") from error
