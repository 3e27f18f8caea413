import json
from pathlib import Path

import pytest


@pytest.fixture
def policy_file(tmp_path, monkeypatch):
    """Writes the default policy of an empty folder, from rules of (from_ranks, from_bytes, algorithm)."""
    monkeypatch.chdir(tmp_path)

    def write(*rules, system="*", opcode="all-reduce", whole=None, **about):
        listed = [dict(zip(("from_ranks", "from_bytes", "algorithm"), rule, strict=True)) for rule in rules]
        collective = whole or {"systems": {system: {"rules": listed, **about}}}
        path = Path("results/tune/policy.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"version": 1, "collectives": {opcode: collective}}))
        return path

    return write
