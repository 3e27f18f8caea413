"""What a simulation ran on. Pages get published, so it names no host and no user."""

import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def this_machine() -> str:
    system = f"{platform.system()} {platform.release()}"
    software = f"Python {platform.python_version()}, {versions('numpy', 'numba')}"
    return f"{_processor()}, {os.cpu_count()} cores, {system}; {software}"


def versions(*packages: str) -> str:
    from importlib import metadata

    found = []
    for package in packages:
        with suppress(metadata.PackageNotFoundError):
            found.append(f"{package} {metadata.version(package)}")
    return ", ".join(found)


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return model[1]
    return platform.machine()
