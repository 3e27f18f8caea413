"""A policy as the file of a communication library. Where a rule is left out, the library chooses itself."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

from parasim.collectives.policy import Policy, Region, SystemRules
from parasim.errors import InputError, unknown
from parasim.tuning.libraries import LIBRARIES, Counterpart, Library

_NO_LIMIT = 2**63 - 1


class Export(NamedTuple):
    text: str
    rules: int  # of the policy that it holds
    notes: list[str]  # what it leaves out, and what the library does otherwise


class _Table(NamedTuple):
    """The rules of one collective, each with the library's algorithm if it has one."""

    opcode: str
    rules: SystemRules
    rows: list[tuple[Region, Counterpart | None]]


def export_policy(policy: Policy, library_name: str, system: str | None = None) -> Export:
    if system is None and len(policy.systems) > 1:
        raise InputError(f"name one of the policy's systems: {', '.join(policy.systems)}")
    if system and policy.systems and not any(each.rules_for(system) for each in policy.collectives.values()):
        raise unknown("system", system, policy.systems)
    library, tables = LIBRARIES[library_name], []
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
    lines = _WRITERS[library_name](library, tables, notes)
    notes = list(dict.fromkeys(notes))
    heading = [f"Rules for {library.title}, from a ParaSim policy.", *notes]
    text = "\n".join([*("# " + " ".join(line.split()) for line in heading), *lines]) + "\n"
    return Export(text, sum(bool(theirs) for table in tables for _, theirs in table.rows), notes)


def _matched(
    library: Library, opcode: str, rules: SystemRules, notes: list[str]
) -> list[tuple[Region, Counterpart | None]]:
    """A setting holds for all rules, so the algorithm with the most rules gets its way."""
    labels = [rule.algorithm for rule in rules.rules]
    settings: dict[str, str] = {}
    kept = {}
    for label in sorted(dict.fromkeys(labels), key=labels.count, reverse=True):
        theirs = library.counterpart(label, opcode)
        if theirs is None:
            notes.append(f"Left out: {label} for {opcode}, which {library.title} does not have")
        elif clashes := [key for key, value in theirs.settings.items() if settings.get(key, value) != value]:
            notes.append(
                f"Left out: {label} for {opcode}, as other rules need {clashes[0]}={settings[clashes[0]]}"
            )
        else:
            kept[label] = theirs
            settings |= theirs.settings
            if theirs.difference:
                notes.append(f"{library.title} has {label} for {opcode}, but {theirs.difference}")
    return [(region, kept.get(region.algorithm)) for region in rules.regions()]


def _open_mpi(library: Library, tables: list[_Table], notes: list[str]) -> list[str]:
    lines = [f"{len(tables)} # collectives"]
    for table in sorted(tables, key=lambda each: int(library.collectives[each.opcode])):
        bands = [list(rows) for _, rows in groupby(table.rows, key=lambda row: row[0].from_ranks)]
        lines += [f"{library.collectives[table.opcode]} # {table.opcode}", f"{len(bands)} # rank counts"]
        for band in bands:
            lines += [f"{band[0][0].from_ranks} # ranks or more", f"{len(band)} # sizes"]
            for region, theirs in band:
                number, meaning = (theirs.name, region.algorithm) if theirs else (0, "Open MPI's own choice")
                lines.append(f"{region.from_bytes} {number} 0 0 # {' '.join(meaning.split())}")
    return lines


def _ucc(library: Library, tables: list[_Table], notes: list[str]) -> list[str]:
    entries = []
    settings: dict[str, str] = {}
    for table in tables:
        for region, theirs in table.rows:
            if theirs and region.from_bytes == region.to_bytes:
                notes.append(f"Left out: a rule of {table.opcode} for one size alone, which UCC cannot take")
            elif theirs:
                sizes = f"{region.from_bytes}-{region.to_bytes or 'inf'}"
                ranks = f"[{region.from_ranks}-{region.to_ranks or 'inf'}]"
                entries.append(f"{library.collectives[table.opcode]}:{sizes}:{ranks}:@{theirs.name}")
                settings |= theirs.settings
    variables = {"TUNE": "#".join(entries), **settings} if entries else {}
    return [f"export UCC_TL_UCP_{key}='{value}'" for key, value in variables.items()]


def _nccl(library: Library, tables: list[_Table], notes: list[str]) -> list[str]:
    lines = []
    for table in tables:
        counts = sorted(table.rules.tuned_ranks or {rule.from_ranks for rule in table.rules.rules})
        is_one_band = table.rules.rules[-1].from_ranks == 1
        for region, theirs in table.rows:
            if theirs is None:
                continue
            notes.append("Each rule names the protocol `simple`, as ParaSim does not model NCCL's protocols")
            if not is_one_band:
                notes.append(f"NCCL matches rank counts exactly: {table.opcode} has rules only for {counts}")
            within = [count for count in counts if region.from_ranks <= count <= (region.to_ranks or count)]
            sizes = f"{region.from_bytes},{_NO_LIMIT if region.to_bytes is None else region.to_bytes}"
            for ranks in [-1] if is_one_band else within:
                lines.append(
                    f"{library.collectives[table.opcode]},{sizes},{theirs.name},simple,-1,-1,{ranks}"
                )
    return lines


_WRITERS: dict[str, Callable[[Library, list[_Table], list[str]], list[str]]] = {
    "openmpi": _open_mpi,
    "ucc": _ucc,
    "nccl": _nccl,
}
