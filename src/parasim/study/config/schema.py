"""What editors read: the config's JSON schema, and the stub of `parasim.workloads`.

`python -m parasim.study.config.schema` writes both anew.
"""

import inspect
import json
import re
import textwrap
from pathlib import Path

from parasim import workloads
from parasim.io.files import write_file
from parasim.io.resources import packaged
from parasim.study import layout
from parasim.study.config.model import Config
from parasim.workloads.registry import FUNCTIONS, GENERATORS

STUB = Path(workloads.__file__).with_suffix(".pyi")
_BEFORE_PARAMETER = re.compile(r"(?<=[(,]) ?(?=\w+: |\*)")


def schema_text() -> str:
    return json.dumps(Config.model_json_schema(), indent=2) + "\n"


def stub_text() -> str:
    lines = [
        "# Written by `python -m parasim.study.config.schema`, from the generators' models.",
        "import collections.abc, parasim.graph.ir, parasim.graph.rank_graphs",
        "from typing import Any",
        "from parasim.workloads import processors as processors",
        *(f"from parasim.workloads.{module} import {name} as {name}" for name, module in FUNCTIONS.items()),
    ]
    for function in (getattr(workloads, name) for name in GENERATORS):
        signature = _BEFORE_PARAMETER.sub("\n    ", str(inspect.signature(function)))
        docstring = textwrap.indent(f'"""{function.__doc__}"""', "    ")
        lines += ["", f"def {function.__name__}{signature}:", docstring]
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    write_file(packaged(layout.SCHEMA), schema_text())
    write_file(STUB, stub_text())
