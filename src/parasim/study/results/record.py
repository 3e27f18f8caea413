"""run.json: what a study's page tells that its table does not hold."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import parasim
from parasim.errors import InputError
from parasim.io.files import read_json, read_text, write_file
from parasim.io.reads import fingerprint
from parasim.study import layout
from parasim.study.digests import RESULT_SOURCES, source_digest
from parasim.study.results import seals
from parasim.study.results.columns import CHEAPEST_WITHIN
from parasim.study.results.machine import versions

if TYPE_CHECKING:
    from parasim.study.config.model import Study, Sweep

_FORMAT_VERSION = 1
_TABLE = Path(layout.TABLE).name
_MOST_CHARACTERS = 100_000  # the settings are one argument of a command


@dataclass(frozen=True)
class Record:
    name: str
    title: str
    figures: str | None = None
    settings: str = ""  # a config that repeats the study
    remarks: list[str] = field(default_factory=list)  # of its figures
    date: str = ""
    versions: str = ""
    machines: dict[str, int] = field(default_factory=dict)  # the runs that each simulated
    finished: int = 0
    failures: list[dict[str, Any]] = field(default_factory=list)  # each run's columns, and `error`
    table_sha256: str | None = None  # of results.csv. ParaSim 0.1.0 left it out
    plots: list[dict[str, Any]] = field(default_factory=list)  # as the config writes them
    cheapest_within: float = CHEAPEST_WITHIN

    def with_run(self, series_files: Iterable[Path]) -> "Record":
        rows = [row for file in series_files for row in read_json(file)]
        finished = [row for row in rows if "error" not in row]
        ours = f"ParaSim {parasim.__version__} (simulator sources {source_digest(RESULT_SOURCES)})"
        return replace(
            self,
            date=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            versions=f"{ours}, {versions('snakemake', 'pandas', 'matplotlib')}",
            machines=dict(Counter(row.get("made_on", "not recorded") for row in finished)),
            finished=len(finished),
            failures=[row for row in rows if "error" in row],
        )

    def write(self, folder: Path) -> None:
        """Beside the table that it describes."""
        values = asdict(replace(self, table_sha256=fingerprint(folder / _TABLE)))
        write_file(folder / layout.RECORD, json.dumps({"version": _FORMAT_VERSION} | values, indent=1))

    @classmethod
    def read(cls, folder: Path) -> "Record":
        """A table that came without its record is known by its folder's name."""
        path = folder / layout.RECORD
        if not path.exists():
            return cls(folder.resolve().name, folder.resolve().name)
        values = read_json(path)
        try:
            if values.pop("version") == _FORMAT_VERSION:
                return cls(**values)
        except (AttributeError, KeyError, TypeError):
            pass
        raise InputError(
            f"{path}: not a record of version {_FORMAT_VERSION}. Delete it and run the study again"
        )


def doubts_about(folder: Path) -> list[str]:
    """A sentence for each sign that the study's files in `folder` are not those that one run stored."""
    # The page is no source of numbers, and `parasim report` writes it anew.
    files = [path for path in seals.sealed_files(folder) if path.exists() and path.name != layout.PAGE]
    doubts = {path.name: "is not what the study stored" for path in files if not seals.is_intact(path)}
    with suppress(InputError, csv.Error):  # whoever needs the record says what is wrong with it
        if not _describes_table(Record.read(folder), folder / _TABLE):
            doubts.setdefault(_TABLE, f"is not the table that {layout.RECORD} and the figures were made from")
    return [f"{name} {doubt}. Run the study again to restore it" for name, doubt in doubts.items()]


def _describes_table(record: Record, table: Path) -> bool:
    if record.table_sha256:
        return record.table_sha256 == fingerprint(table)
    rows = filter(None, csv.reader(io.StringIO(read_text(table))))
    return not record.date or record.finished == sum(1 for _ in rows) - 1


def settings_text(study: "Study") -> str:
    """The study as one config, after all sources are combined."""
    import yaml

    sweeps = {name: _lists(sweep) for name, sweep in study.sweeps.items()}
    first = next(iter(sweeps.values()))
    shared = {
        key: value for key, value in first.items() if all(each.get(key) == value for each in sweeps.values())
    }
    section = {key: value for key in ("title", "figures") if (value := getattr(study, key))} | shared
    if study.cheapest_within != CHEAPEST_WITHIN:
        section["cheapest_within"] = study.cheapest_within
    if study.plots:
        section["plots"] = [plot.written() for plot in study.plots]
    if list(sweeps) != [""]:
        section["sweeps"] = {
            name: {key: value for key, value in lists.items() if key not in shared}
            for name, lists in sweeps.items()
        }
    text = yaml.safe_dump(
        {"studies": {study.name: section}},
        sort_keys=False,
        default_flow_style=None,
        allow_unicode=True,
        width=100,
    )
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}\n… (cut short)"


def _lists(sweep: "Sweep") -> dict[str, Any]:
    lists = dict(sweep) | {
        "workloads": [entry.written for entry in sweep.workloads],
        "systems": [entry.written for entry in sweep.systems],
        "overrides": list(sweep.overrides),
        "faults": [entry.written for entry in sweep.faults],
        "prices": sweep.prices and sweep.prices.model_dump(exclude_none=True),
        "processors": [asdict(processor) for processor in sweep.processors],
        "sizes": [int(size) if size.is_integer() else size for size in sweep.sizes],
    }
    # Through JSON, as YAML would write a list that two sweeps share as an alias.
    return json.loads(
        json.dumps({key: value for key, value in lists.items() if value and value != [{}]}, default=str)
    )
