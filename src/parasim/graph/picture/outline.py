"""What a picture of a graph shows: nested boxes, few enough to read however large the graph is."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from os.path import commonprefix

import networkx as nx

from parasim.errors import InputError
from parasim.graph import ir
from parasim.graph.ir import Graph, Instruction, Subroutine
from parasim.io.units import format_size, format_time

_LINE_LENGTH = 34
_FEWEST_BOXES = 5  # a subroutine is not worth summing up in fewer
_FEWEST_TWINS = 4
_PLAIN, _COMPUTE, _CONTROL, _COLLECTIVE, _MESSAGE = "#f0f0f0", "#d6e6f5", "#fdf3d0", "#fbd5c0", "#d5ecd4"


@dataclass(eq=False)
class Box:
    """One instruction, or several summed up. The first line is its heading."""

    lines: list[str]
    colour: str
    is_summary: bool = False
    panels: list[Panel] = field(default_factory=list)


@dataclass(eq=False)
class Panel:
    """A subroutine. Each box comes after those that it waits for."""

    label: str
    boxes: list[Box]
    edges: list[tuple[Box, Box]]


def outline(graph: Graph, max_boxes: int, inside: str | None = None) -> Box:
    """Opens instructions from the outside in, while the boxes last."""
    whole = Instruction(graph.name, "call", 0, subroutines=(graph.entry,))
    first = whole if inside is None else _find(graph, inside)
    top = _box([first])
    if first is whole:
        whose = f"ranks 0 to {graph.ranks - 1:,}" if graph.is_composite else f"rank {graph.processor_id}"
        top.lines[1:], top.colour = [whose, f"{_inner_count(whole):,} instructions"], "white"
    level, left = [(top, first)] if first.subroutines else [], max_boxes
    while level:
        level.sort(key=lambda closed: sum(len(each.instructions) for each in closed[1].subroutines))
        deeper: list[tuple[Box, Instruction]] = []
        for done, (box, instruction) in enumerate(level):
            share = min(left // (len(level) - done), max(max_boxes // 3, _FEWEST_BOXES * 2))
            deeper += _open(
                box, instruction, max(share // len(instruction.subroutines), box is top), max_boxes
            )
            left -= sum(len(panel.boxes) for panel in box.panels)
        level = deeper
    return top


def _find(graph: Graph, name_or_id: str) -> Instruction:
    for instruction in graph.entry.walk():
        if name_or_id in (instruction.name, str(instruction.id)):
            return instruction
    raise InputError(f"the graph has no instruction whose name or id is {name_or_id!r}")


def _open(box: Box, owner: Instruction, room: int, max_boxes: int) -> list[tuple[Box, Instruction]]:
    """Give the box its panels, if each fits in `room` boxes. Returns the inner boxes that could open next."""
    if room < min(_FEWEST_BOXES, max(len(each.instructions) for each in owner.subroutines), max_boxes):
        return []
    closed = []
    for index, subroutine in enumerate(owner.subroutines):
        clusters = _clusters(subroutine, max(room, 1))
        boxes = [_box(cluster) for cluster in clusters]
        box.panels.append(Panel(_label(owner, index), boxes, _edges(clusters, boxes)))
        closed += [
            (inner, cluster[0])
            for inner, cluster in zip(boxes, clusters, strict=True)
            if len(cluster) == 1 and cluster[0].subroutines
        ]
    if owner.id:
        box.lines.pop()  # the count of what it hid
    return closed


def _clusters(subroutine: Subroutine, room: int) -> list[list[Instruction]]:
    """At most `room` sets of instructions, in an order of execution."""
    ordered = subroutine.post_order()
    if len(ordered) <= room:
        return [[each] for each in ordered]
    clusters = _with_twins_joined(ordered)
    if len(clusters) <= room:
        return clusters
    # The weightiest stand alone, and each run between them is joined, which cannot make a cycle.
    by_weight = sorted(ordered, key=lambda each: (_inner_count(each), bool(each.groups), each.seconds))
    alone = {each.id for each in by_weight[len(ordered) - (room - 1) // 2 :]}
    return [list(run) for _, run in groupby(ordered, lambda each: each.id if each.id in alone else 0)]


def _with_twins_joined(ordered: list[Instruction]) -> list[list[Instruction]]:
    """Twins are instructions of one opcode and size, with the same operands and the same users."""
    users: dict[int, list[int]] = defaultdict(list)
    for instruction in ordered:
        for operand in instruction.operand_ids:
            users[operand].append(instruction.id)
    twins: dict[object, list[Instruction]] = defaultdict(list)
    for each in ordered:
        twins[each.opcode, _message_bytes(each), frozenset(each.operand_ids), *users[each.id]].append(each)
    return [
        cluster
        for alike in twins.values()
        for cluster in ([alike] if len(alike) >= _FEWEST_TWINS else [[each] for each in alike])
    ]


def _edges(clusters: list[list[Instruction]], boxes: list[Box]) -> list[tuple[Box, Box]]:
    """The dependencies between boxes, without those that others imply."""
    place = {each.id: index for index, cluster in enumerate(clusters) for each in cluster}
    pairs = {
        (place[operand], place[each.id])
        for cluster in clusters
        for each in cluster
        for operand in each.operand_ids
    }
    reduced = nx.transitive_reduction(
        nx.DiGraph([(before, after) for before, after in pairs if before != after])
    )
    return [(boxes[before], boxes[after]) for before, after in sorted(reduced.edges)]


def _label(owner: Instruction, index: int) -> str:
    subroutine = owner.subroutines[index]
    if owner.opcode == "while":
        return f"{('body', 'condition')[index]} × {min(each.count for each in owner.subroutines):,}"
    if owner.opcode == "conditional":
        return f"probability {subroutine.probability:.3g}"
    if owner.opcode in ir.REDUCING_OPCODES and not owner.is_expanded:
        return "reduction"
    return f"step {index + 1}" if len(owner.subroutines) > 1 else ""


def _box(cluster: list[Instruction]) -> Box:
    first, opcodes = cluster[0], Counter(each.opcode for each in cluster)
    if len(cluster) == 1:
        lines = [first.name, ", ".join([first.opcode, *_amounts(first)]), *_partners(first)]
    else:
        shared = commonprefix([each.name for each in cluster])  # noqa: RUF071 (names, not paths)
        lines = [f"{shared}…" if len(shared) > 2 else f"{len(cluster):,} instructions"]
        lines += [_total(opcode, cluster) for opcode, _ in opcodes.most_common(3)]
        lines += [f"and {len(opcodes) - 3} more opcodes"] if len(opcodes) > 3 else []
    if hidden := sum(map(_inner_count, cluster)):
        lines.append(f"{hidden:,} more inside")
    return Box(
        list(map(_fitted, lines)), _colour(first.opcode) if len(opcodes) == 1 else _PLAIN, len(cluster) > 1
    )


def _total(opcode: str, cluster: list[Instruction]) -> str:
    members = [each for each in cluster if each.opcode == opcode]
    total = Instruction("", opcode, 0)
    for cost in ir.COSTS:
        setattr(total, cost, sum(getattr(each, cost) for each in members))
    return ", ".join([f"{len(members):,} {opcode}", *(f"{amount} in all" for amount in _amounts(total))])


def _amounts(instruction: Instruction) -> list[str]:
    if size := _message_bytes(instruction):
        return [format_size(size)]
    is_timed = instruction.opcode in ir.TIMED_OPCODES and instruction.seconds
    return [format_time(instruction.seconds)] if is_timed else []


def _message_bytes(instruction: Instruction) -> float:
    if instruction.opcode not in ir.COMMUNICATION_OPCODES:
        return 0.0
    is_sent = instruction.opcode in ir.SENDING_OPCODES or instruction.opcode == "sendrecv"
    return instruction.bytes_in if is_sent else instruction.bytes_out


def _partners(instruction: Instruction) -> list[str]:
    groups = instruction.groups
    if len(groups) == 1 and len(groups[0]) <= 4:
        return [f"{'ranks' if len(groups[0]) > 1 else 'rank'} {', '.join(map(str, groups[0]))}"]
    if len(groups) == 1:
        return [f"{len(groups[0]):,} ranks"]
    return [f"{len(groups):,} groups"] if groups else []


def _inner_count(instruction: Instruction) -> int:
    return sum(1 for subroutine in instruction.subroutines for _ in subroutine.walk())


def _colour(opcode: str) -> str:
    if opcode in ir.COMMUNICATION_OPCODES:
        return _COLLECTIVE if opcode in ir.COLLECTIVE_OPCODES else _MESSAGE
    return _COMPUTE if opcode in ir.TIMED_OPCODES else _CONTROL if opcode in ir.CONTROL_OPCODES else _PLAIN


def _fitted(line: str) -> str:
    """Translation makes long names that differ at their ends, so the middle goes."""
    if len(line) > _LINE_LENGTH:
        line = f"{line[:10]}…{line[11 - _LINE_LENGTH :]}"
    return "".join(letter if letter.isprintable() else " " for letter in line)
