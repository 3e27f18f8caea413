"""The CPU time of importing an HLO dump, and a module made of ten copies of it.

Usage: python scripts/benchmarks/hlo_import.py DUMP
"""

import re
import sys
import tempfile
import time
import warnings
from pathlib import Path

from parasim.errors import ParaSimWarning
from parasim.workloads.loading import load

COPIES = 10


def multiplied(text: str) -> str:
    """A module that calls each of several renamed copies of the dump, whose names must start with `%`."""
    header, _, body = text.partition("\n")
    entry = re.findall(r"^ENTRY %([\w.-]+)", body, re.MULTILINE)[0]
    copies = [body.replace("ENTRY ", "").replace("%", f"%copy{n}_") for n in range(COPIES)]
    calls = [f"call{n} = () call(), to_apply=copy{n}_{entry}" for n in range(COPIES)]
    return "\n".join([header, *copies, "ENTRY all {", *calls, "}"])


def measure(path: Path) -> None:
    start = time.process_time()
    graph = load(path)
    print(f"{path.stat().st_size / 1e6:6.1f} MB  {time.process_time() - start:6.2f} s  {graph!r}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    warnings.simplefilter("ignore", ParaSimWarning)
    dump = Path(sys.argv[1])
    measure(dump)
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder) / "larger.hlo"
        larger.write_text(multiplied(dump.read_text()))
        measure(larger)


if __name__ == "__main__":
    main()
