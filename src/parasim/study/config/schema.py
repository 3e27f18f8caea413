"""The JSON schema of the config, for editors. `python -m parasim.study.config.schema` writes it anew."""

import json

from parasim.io.files import write_file
from parasim.io.resources import packaged
from parasim.study import layout
from parasim.study.config.model import Config


def schema_text() -> str:
    return json.dumps(Config.model_json_schema(), indent=2) + "\n"


if __name__ == "__main__":
    write_file(packaged(layout.SCHEMA), schema_text())
