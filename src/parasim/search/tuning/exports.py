"""A policy as the file of a communication library. Where a rule is left out, the library chooses itself."""

import textwrap
from collections.abc import Callable
from typing import NamedTuple

from parasim.collectives.policy import Policy, Region, SystemRules
from parasim.errors import InputError, unknown
from parasim.io.units import format_size
from parasim.search.tuning.libraries import LIBRARIES, NCCL, UCC, Counterpart, Library

_NO_LIMIT = 2**63 - 1
_ANY = -1  # as a count of nodes or ranks in NCCL's rules
_COMMENT_WIDTH = 220  # NCCL's plugin reads what a line has beyond 255 bytes as a rule


class Export(NamedTuple):
    text: str
    rules: int  # of the policy that it holds
    notes: list[str]  # what it leaves out, and what the library does otherwise
    usage: list[str]  # how to load it, and where it then holds


class _Body(NamedTuple):
    lines: list[str]
    usage: list[str]


class _Table(NamedTuple):
    """The rules of one collective, each with the library's algorithm if it has one."""

    opcode: str
    rules: SystemRules
    rows: list[tuple[Region, Counterpart | None]]


def export_policy(policy: Policy, library_name: str, system: str | None = None) -> Export:
    if system is None and len(policy.systems) > 1:
        raise InputError(f"name one of the policy's systems: {', '.join(policy.systems)}")
    if system and not policy.knows(system):
        raise unknown("system", system, policy.systems)
    library = LIBRARIES[library_name]
    tables, notes = _tables(policy, library, system)
    body = _WRITERS[library_name](library, tables)
    notes, usage = list(dict.fromkeys(notes)), list(dict.fromkeys(body.usage))
    for table in tables:
        if table.rules.tuned_bytes and any(theirs for _, theirs in table.rows):
            span = " to ".join(map(format_size, table.rules.tuned_bytes))
            usage.append(
                f"{table.opcode} was tuned from {span}. Its first and last rule hold beyond that too"
            )
    heading = [f"Rules for {library.title}, from a ParaSim policy.", *usage, *notes]
    comments = [f"# {line}" for note in heading for line in textwrap.wrap(note, _COMMENT_WIDTH)]
    rule_count = sum(bool(theirs) for table in tables for _, theirs in table.rows)
    return Export("\n".join([*comments, *body.lines]) + "\n", rule_count, notes, usage)


def _tables(policy: Policy, library: Library, system: str | None) -> tuple[list[_Table], list[str]]:
    """With notes on what is left out."""
    tables = []
    notes: list[str] = []
    for opcode, collective in policy.collectives.items():
        if opcode not in library.collectives:
            notes.append(f"Left out: {opcode}, which is not exported to {library.title}")
        elif collective.algorithms:
            notes.append(f"Left out: {opcode}, as {library.title} has no {collective.policy} choice")
        elif rules := collective.rules_for(system):
            tables.append(_Table(opcode, rules, _matched(library, opcode, rules, notes)))
        else:
            notes.append(f"Left out: {opcode}, which has no rules for {system}")
    return tables, notes


def _matched(
    library: Library, opcode: str, rules: SystemRules, notes: list[str]
) -> list[tuple[Region, Counterpart | None]]:
    """A setting holds for all rules, so the algorithm with the most rules gets its way."""
    regions = _tuned_regions(rules)
    if library is UCC and any(region.from_bytes == region.to_bytes for region in regions):
        notes.append(f"Left out: a rule of {opcode} for one size alone, which UCC cannot take")
        regions = [region for region in regions if region.from_bytes != region.to_bytes]
    labels = [region.algorithm for region in regions]
    settings: dict[str, str] = {}
    kept = {}
    for label in sorted(dict.fromkeys(labels), key=labels.count, reverse=True):
        theirs = library.counterpart(label, opcode)
        if theirs is None:
            is_foreign = label.startswith("nccl ") and library is not NCCL  # one note for all its variants
            notes.append(
                f"Left out: {'nccl' if is_foreign else label} for {opcode}, which {library.title} does not have"
            )
        elif clashes := [key for key, value in theirs.settings.items() if settings.get(key, value) != value]:
            notes.append(
                f"Left out: {label} for {opcode}, as other rules need {clashes[0]}={settings[clashes[0]]}"
            )
        else:
            kept[label] = theirs
            settings |= theirs.settings
            if theirs.difference:
                notes.append(f"{library.title} has {label} for {opcode}, but {theirs.difference}")
    return [(region, kept.get(region.algorithm)) for region in regions]


def _tuned_regions(rules: SystemRules) -> list[Region]:
    """Cut to the span of the tuned rank counts. What is best for 128 ranks must not govern a job's groups of 8."""
    if not rules.tuned_ranks:
        return list(rules.regions())
    least, most = min(rules.tuned_ranks), max(rules.tuned_ranks)
    cut = (
        region._replace(from_ranks=max(region.from_ranks, least), to_ranks=min(region.to_ranks or most, most))
        for region in rules.regions()
    )
    return [region for region in cut if region.from_ranks <= (region.to_ranks or most)]


def _span_notes(library: Library, tables: list[_Table]) -> list[str]:
    notes = []
    for table in tables:
        if counts := table.rules.tuned_ranks:
            span = " to ".join(map(str, sorted({min(counts), max(counts)})))
            notes.append(
                f"{table.opcode} has rules only for {span} ranks, as tuned. Elsewhere {library.title} chooses"
            )
    return notes


def _open_mpi(library: Library, tables: list[_Table]) -> _Body:
    if not any(theirs for table in tables for _, theirs in table.rows):
        return _Body(["0 # collectives"], [])
    own_choice = "0 0 0 # Open MPI's own choice"
    lines = [f"{len(tables)} # collectives"]
    for table in sorted(tables, key=lambda each: int(library.collectives[each.opcode])):
        bands: dict[int, list[str]] = {}
        for region, theirs in table.rows:
            choice = f"{theirs.name} 0 0 # {' '.join(region.algorithm.split())}" if theirs else own_choice
            bands.setdefault(region.from_ranks, []).append(f"{region.from_bytes} {choice}")
        # A band holds up to the next, and the first also for fewer ranks.
        for start in (1, (table.rows[-1][0].to_ranks or 0) + 1):
            bands.setdefault(start, [f"0 {own_choice}"])
        lines += [f"{library.collectives[table.opcode]} # {table.opcode}", f"{len(bands)} # rank counts"]
        for start, rules in sorted(bands.items()):
            lines += [f"{start} # ranks or more", f"{len(rules)} # sizes", *rules]
    usage = [
        "Use it with: mpirun --mca coll ^han --mca coll_tuned_use_dynamic_rules 1 "
        "--mca coll_tuned_dynamic_rules_filename FILE",
        "On several nodes, Open MPI 5 otherwise gives most collectives to its component han, which ignores these rules",
    ]
    return _Body(lines, usage + _span_notes(library, tables))


def _ucc(library: Library, tables: list[_Table]) -> _Body:
    entries, releases = [], []
    settings: dict[str, str] = {}
    for table in tables:
        for region, theirs in table.rows:
            if theirs:
                sizes = f"{region.from_bytes}-{region.to_bytes or 'inf'}"
                ranks = f"[{region.from_ranks}-{region.to_ranks or 'inf'}]"
                entries.append(f"{library.collectives[table.opcode]}:{sizes}:{ranks}:@{theirs.name}")
                releases.append((theirs.since, f"{theirs.name} for {table.opcode}"))
                settings |= theirs.settings
    if not entries:
        return _Body([], [])
    release, cause = max(releases)
    usage = [
        f"These rules need UCC {'.'.join(map(str, release))} or later ({cause}). A release that lacks one "
        "algorithm drops all the rules"
    ]
    if settings:
        usage.append("The settings beside UCC_TL_UCP_TUNE also hold where UCC picks those algorithms itself")
    variables = {"TUNE": "#".join(entries), **settings}
    lines = [f"export UCC_TL_UCP_{key}='{value}'" for key, value in variables.items()]
    return _Body(lines, usage + _span_notes(library, tables))


def _nccl(library: Library, tables: list[_Table]) -> _Body:
    usage = [
        "Use it with NCCL's example plugin: NCCL_TUNER_PLUGIN=/path/to/libnccl-tuner-example.so "
        "NCCL_TUNER_CONFIG_FILE=FILE",
        "The example plugin gives a call that matches no rule only one channel, which can make it many times slower. "
        "Build it with `*nChannels = 0` in place of `*nChannels = 1`, or cover every call of the job",
    ]
    lines = []
    for table in tables:
        starts = {rule.from_ranks for rule in table.rules.rules}
        counts = sorted(set(table.rules.tuned_ranks) or starts - {1})  # none: one band, for any count
        nodes = dict(zip(table.rules.tuned_ranks, table.rules.tuned_nodes, strict=False))
        if nodes:
            usage.append(
                f"The rules of {table.opcode} also match the nodes of each rank count: {[*nodes.values()]}"
            )
        for region, theirs in table.rows:
            if theirs is None:
                continue
            usage += _protocol_notes(table.opcode, region, theirs)
            if counts:
                usage.append(f"NCCL matches rank counts exactly: {table.opcode} has rules only for {counts}")
            within = [count for count in counts if region.from_ranks <= count <= (region.to_ranks or count)]
            sizes = f"{region.from_bytes},{_NO_LIMIT if region.to_bytes is None else region.to_bytes}"
            # 0 channels keep NCCL's own count. With -1 the plugin would leave its default, which is 1.
            rule = f"{library.collectives[table.opcode]},{sizes},{theirs.name},{theirs.protocol or 'simple'}"
            lines += [
                f"{rule},{theirs.channels},{nodes.get(ranks, _ANY)},{ranks}"
                for ranks in (within if counts else [_ANY])
            ]
    if not lines:
        return _Body(
            [], ["It has no rules: do not load it, as NCCL's example plugin would give each call one channel"]
        )
    return _Body(lines, usage)


def _protocol_notes(opcode: str, region: Region, theirs: Counterpart) -> list[str]:
    if not theirs.protocol:
        return ["A rule that was not tuned with the algorithm `nccl` names the protocol `simple`"]
    if region.to_bytes is None and theirs.protocol != "simple":
        return [
            f"The largest calls of {opcode} get {theirs.protocol}, which can be much slower for them. "
            "Tune up to the largest size of the job"
        ]
    return []


_WRITERS: dict[str, Callable[[Library, list[_Table]], _Body]] = {
    "openmpi": _open_mpi,
    "ucc": _ucc,
    "nccl": _nccl,
}
