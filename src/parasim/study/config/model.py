"""The config: its keys, and how several sources make one."""

# Pydantic copies a mutable default.
# ruff: noqa: RUF012

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, field_validator

from parasim import limits
from parasim.collectives.policy import known_opcode
from parasim.engines import engine_name
from parasim.errors import InputError, unknown, warn
from parasim.io.files import PathLike
from parasim.io.resources import packaged
from parasim.io.units import parse_size, whole_number
from parasim.io.yaml_document import Document, command_line_document, read_document, typed
from parasim.options import PositiveTime, Share
from parasim.study import layout
from parasim.study.config.algorithms import DEFAULT_ALGORITHM, parse_algorithms
from parasim.study.config.combinations import Combinations
from parasim.study.config.entries import workload_entry
from parasim.study.config.faults import faults_entry
from parasim.study.config.plots import Plot
from parasim.study.config.sections import Count, Section, one_or_many
from parasim.study.config.systems import system_entry, written_system
from parasim.study.config.tuning_keys import TuningKeys
from parasim.study.config.workload_kinds import KINDS
from parasim.study.results.columns import CHEAPEST_WITHIN
from parasim.system.bill import Prices
from parasim.system.faults.options import Fault
from parasim.workloads.processors import OwnProcessor, Processor, find_processor

CONFIG_VERSION = 1
_MAX_NAME_BYTES = 200
# A config could always change single keys of these. Any other shipped study may have taken a name that was a user's.
_STUDIES_OF_0_1 = frozenset(
    ("example", "collectives", "sra_pipelining", "section4_1", "section4_2", "section4_3", "section4_4")
)


def _processor(entry: Any) -> Processor:
    if isinstance(entry, dict):
        return Processor(**OwnProcessor.model_validate(entry).model_dump())
    return find_processor(entry)


def _warned_if_mixed(processors: list[Processor]) -> list[Processor]:
    without_links = [each.name for each in processors if each.link_gbit_per_s is None]
    if 0 < len(without_links) < len(processors):
        warn(
            f"the processor {without_links[0]} leaves each system its own link speed, while others set it. "
            "For a fair comparison, give it as a mapping with link_gbit_per_s"
        )
    return processors


def _size(entry: Any) -> float:
    if isinstance(entry, str) and re.match(r"0\d", entry):
        raise InputError(f"{entry!r} is not a size. A comma separates list items: write 1,000 as 1000 or 1kB")
    if isinstance(entry, str) and re.search(r"[bB] ?,", entry):
        raise InputError(f"{entry!r} is not a size. Put a list in brackets: [{entry}]")
    size = parse_size(entry)
    limits.check_limit("bytes", size, limits.MAX_BYTES)
    return size


def _study_name(name: str) -> str:
    if not (name.isprintable() and name.strip() and len(name.encode()) <= _MAX_NAME_BYTES) or name[0] == "-":
        raise InputError(f"{name!r} cannot name a study: it must be a short line that does not start with -")
    return name


def _version(version: int) -> int:
    if version != CONFIG_VERSION:
        raise InputError(f"this ParaSim reads configs of version {CONFIG_VERSION}, not {version}")
    return version


_Seed = Annotated[int, BeforeValidator(lambda seed: whole_number("a seed", typed(seed), least=0))]
_WrittenFault = str | Fault | dict[str, Any]
_WrittenWorkload: Any = reduce(or_, KINDS.values(), str | dict[str, Any])


class Sweep(Section):
    """Lists, of which every combination is simulated. A single value will do for a list."""

    workloads: Annotated[
        list[Annotated[Any, PlainValidator(workload_entry)]], one_or_many(_WrittenWorkload)
    ] = Field(default_factory=lambda: [workload_entry("allreduce")])
    """`allreduce`, a collective such as `all-gather`, a file, or a mapping of `kind` and its options."""
    processors: Annotated[
        list[Annotated[Processor, PlainValidator(_processor)]],
        one_or_many(str | OwnProcessor, may_be_empty=True),
        AfterValidator(_warned_if_mixed),
    ] = []
    """Names such as TPUv3 or H100, or a mapping for your own. Each sets the link speed; with none, the system does."""
    sizes: Annotated[list[Annotated[float, PlainValidator(_size)]], one_or_many(float | str)] = []
    """Bytes of the full vector, such as 10kB, 1MiB or 1e6."""
    systems: Annotated[list[Annotated[Any, PlainValidator(system_entry)]], one_or_many(written_system())] = []
    """Labels such as torus-4x4c2b4, families such as torus-c2b4, files, `name` and `system`, or a cluster's options."""
    ranks: Annotated[list[Count], one_or_many(int)] = []
    """The rank counts at which each family of systems is built."""
    algorithms: Annotated[
        list[Annotated[Any, PlainValidator(parse_algorithms)]],
        one_or_many(str | dict[str, Any]),
        AfterValidator(lambda entries: [label for labels in entries for label in labels]),
    ] = [DEFAULT_ALGORITHM]
    """Labels, file.py:function, .json configs, `default`, or a mapping of `algorithm` and options to sweep."""
    seeds: Annotated[list[_Seed], one_or_many(int)] = [1]
    """Each point runs once with each seed."""
    engine: Annotated[list[Annotated[str, AfterValidator(engine_name)]], one_or_many(str)] = []
    """By default `rate` on a GPU cluster, and `flit` on any other system."""
    overrides: Annotated[list[dict[str, Any]], one_or_many(dict[str, Any])] = [{}]
    """Values by JSON pointer into the system's settings, or a cluster's options. A list of such mappings is swept."""
    faults: Annotated[
        list[Annotated[Any, PlainValidator(faults_entry)]],
        one_or_many(_WrittenFault | list[_WrittenFault], may_be_empty=True),
    ] = []
    """Each entry is a fault, such as {random_links: 0.02, share: 0}, or a list of faults that hold together."""
    prices: Prices | None = None
    """Of the parts of a system. They give the columns `cost` and `power_w`."""
    time_limit_s: PositiveTime | None = None
    """A point that takes longer than this, in real time, is stopped and counts as failed."""
    supersim: str | None = None
    """The binary for `engine: supersim`. By default PARASIM_SUPERSIM, or `supersim` on the PATH."""

    @property
    def fault_choices(self) -> list[tuple[Fault, ...]]:
        return [faults for entry in self.faults for faults in entry.choices] or [()]

    def updated(self, other: "Sweep") -> "Sweep":
        """These lists, replaced by those that `other` gives. Overrides add up."""
        given = {key: getattr(other, key) for key in other.model_fields_set if key in Sweep.model_fields}
        given["overrides"] = Combinations(or_, self.overrides, other.overrides)
        return self.model_copy(update=given)


class _WholeStudy(Sweep):
    """What a study has once, and the top of the config for all studies."""

    cheapest_within: Share = CHEAPEST_WITHIN
    """The page names the cheapest design whose time is at most this share above the best."""


class StudySection(_WholeStudy):
    """A study: the target that fills results/<name>/."""

    title: str | None = None
    """The heading of its figure."""
    figures: str | None = None
    """The set of figures to draw. By default, one figure of whichever lists vary."""
    plots: Annotated[list[Plot], one_or_many(Plot, may_be_empty=True)] = []
    """What to draw as figure1, figure2 and so on, from any columns of results.csv."""
    sweeps: dict[str, Sweep] = {}
    """Named parts, for a study that is not one full combination. Each replaces some of the study's lists."""


class TunedCollective(Sweep, TuningKeys):
    """The grid from which the tuner picks its points, and how it learns from them."""

    @field_validator("workloads")
    @classmethod
    def _no_workloads(cls, _: Any) -> Any:
        raise InputError("the tuner simulates single collectives. Name them under `collectives`")


def _collectives(value: Any) -> Any:
    if not isinstance(value, dict):
        value = dict.fromkeys(map(str, value if isinstance(value, list) else [value]))
    by_opcode = {known_opcode(name): keys for name, keys in value.items()}
    if not by_opcode or len(by_opcode) < len(value):
        raise InputError("expected at least one collective, and none twice")
    return by_opcode


class TuneSection(TunedCollective):
    """What the target `tune` learns. It fills results/tune/."""

    collectives: Annotated[
        dict[str, TunedCollective],
        BeforeValidator(
            _collectives, json_schema_input_type=str | list[str] | dict[str, TunedCollective | None]
        ),
    ] = {}
    """Names, or for each the keys that differ. By default all-reduce, or those of the `table`."""


class Config(_WholeStudy):
    """Lists at the top hold for every study that does not give its own."""

    version: Annotated[int, AfterValidator(_version)] = CONFIG_VERSION
    """The version of the config's format."""
    studies: dict[Annotated[str, AfterValidator(_study_name)], StudySection] = {}
    """The studies, by name. Each is a target of the workflow."""
    tune: TuneSection | None = None
    """What the target `tune` learns."""
    hlo_examples_dir: str | None = None
    """A folder that holds the files named `hlo-examples:NAME`. Without it they are downloaded."""
    hlo_examples_url: str | None = None
    """A mirror from which to download them: the address of the repository's top folder."""
    training_runs: str | None = None
    """A table of training runs that `validation` takes in place of the published ones. See docs/compare.md."""


@dataclass(frozen=True)
class Study:
    """A study with all its sources combined. A study without parts has one sweep, with an empty name."""

    name: str
    title: str | None
    figures: str | None
    sweeps: dict[str, Sweep]
    plots: Sequence[Plot] = ()
    cheapest_within: float = CHEAPEST_WITHIN

    @property
    def folder(self) -> str:
        """Its folder under results/: its name, less what a path or Snakemake gives a meaning."""
        return re.sub(r"[/\\{}<>]|^[. ]| $", "_", self.name)


@dataclass(frozen=True)
class Settings:
    """All sources of the config. A later one wins, and within one the more specific key does."""

    layers: Sequence[Config]

    @classmethod
    def read(cls, files: Iterable[PathLike], command_line: Mapping[str, Any] | None = None) -> "Settings":
        documents = [*map(read_document, files), command_line_document(command_line or {})]
        first, *later = map(Config.from_document, documents)
        replaced = _as_shipped(
            documents[0], {name for layer in later for name in layer.studies} - _STUDIES_OF_0_1
        )
        kept = {name: study for name, study in first.studies.items() if name not in replaced}
        return cls([first.model_copy(update={"studies": kept}), *later])

    @classmethod
    def of_folder(cls, more_files: Iterable[PathLike] = (), assignments: Sequence[str] = ()) -> "Settings":
        """As a run here reads them, given these for `--configfile` and `--config`."""
        values = {}
        if assignments:
            from snakemake.cli import parse_config

            try:
                values = parse_config(assignments)
            except ValueError as error:
                raise InputError(f"--config: {error}") from None
        return cls.read([layout.own_or_packaged(layout.CONFIG), *more_files], values)

    @property
    def study_names(self) -> list[str]:
        return list(dict.fromkeys(name for layer in self.layers for name in layer.studies))

    def studies(self) -> dict[str, Study]:
        """By folder."""
        by_folder: dict[str, Study] = {}
        for study in map(self.study, self.study_names):
            if (other := by_folder.setdefault(study.folder, study)) is not study:
                raise InputError(f"the studies {other.name!r} and {study.name!r} would share a folder")
        return by_folder

    def value(self, key: str) -> Any:
        """The value of a key at the top of the config."""
        return _last_given(self.layers, key)

    def study(self, name: str) -> Study:
        if name not in self.study_names:
            raise unknown("study", name, self.study_names)
        sections = [layer.studies.get(name, StudySection()) for layer in self.layers]
        sweeps = {}
        for part in dict.fromkeys(part for section in sections for part in section.sweeps) or [""]:
            sweep = Sweep()
            for layer, section in zip(self.layers, sections, strict=True):
                sweep = sweep.updated(layer).updated(section).updated(section.sweeps.get(part, Sweep()))
            sweeps[part] = sweep
        title, figures, plots = (_last_given(sections, key) for key in ("title", "figures", "plots"))
        sources = [each for pair in zip(self.layers, sections, strict=True) for each in pair]
        return Study(name, title, figures, sweeps, plots, _last_given(sources, "cheapest_within"))


def _as_shipped(config: Document, names: set[str]) -> set[str]:
    """Those of these studies that the config has just as they come with ParaSim."""
    own = (config.values or {}).get("studies") or {}
    if not (names := names & own.keys()):
        return names
    shipped = read_document(packaged(layout.CONFIG)).values["studies"]
    return {name for name in names if name in shipped and own[name] == shipped[name]}


def _last_given(sections: Sequence[Section], key: str) -> Any:
    given = [section for section in sections if key in section.model_fields_set]
    return getattr((given or sections)[-1], key)
