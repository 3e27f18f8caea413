"""The JSON schema of the config, for editors. `python -m parasim.study.schema` writes it anew."""

import json

from parasim.files import write_file
from parasim.resources import packaged
from parasim.study import layout
from parasim.study.config import Config


def schema_text() -> str:
    return json.dumps(Config.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    write_file(packaged(layout.SCHEMA), schema_text())
