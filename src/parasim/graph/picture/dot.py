"""An outline in Graphviz's language."""

from collections.abc import Iterator

from parasim.graph.picture.outline import Box


def format_dot(top: Box) -> str:
    lines = [
        "digraph {",
        "compound=true",
        'node [shape=box, fontname="monospace"]',
        *_statements(top, "b"),
        "}",
    ]
    return "\n".join(lines) + "\n"


def _statements(box: Box, name: str) -> Iterator[str]:
    style = "filled,dashed" if box.is_summary else "filled,rounded"
    yield f'{name} [label={_quoted(*box.lines)}, style="{style}", fillcolor="{box.colour}"]'
    for number, panel in enumerate(box.panels):
        cluster = f"cluster_{name}_{number}"
        names = {inner: f"{name}_{number}_{index}" for index, inner in enumerate(panel.boxes)}
        yield f"subgraph {cluster} {{ label={_quoted(panel.label)}"
        for inner in panel.boxes:
            yield from _statements(inner, names[inner])
        yield from (f"{names[before]} -> {names[after]}" for before, after in panel.edges)
        yield "}"
        yield f"{name} -> {names[panel.boxes[0]]} [lhead={cluster}, style=dotted, arrowhead=none]"


def _quoted(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'
