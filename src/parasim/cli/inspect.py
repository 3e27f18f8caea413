"""`parasim inspect`."""

from collections import Counter
from typing import Any

import click

from parasim.cli.output import json_option, print_fields, print_json, print_table
from parasim.graph.summary import summarize
from parasim.loading import load
from parasim.units import format_size, format_time

_COLLECTIVES_SHOWN = 20


@click.command()
@click.argument("source")
@json_option
def command(source: str, as_json: bool) -> None:
    """Tell what the workload in SOURCE holds: its ranks, the work of one rank, and its collectives."""
    summary = summarize(load(source))
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)


def _print_summary(summary: dict[str, Any]) -> None:
    whose = "" if summary["rank"] is None else f" (what follows is of rank {summary['rank']})"
    opcodes = ", ".join(f"{count:,} {opcode}" for opcode, count in summary["opcodes"].items())
    print_fields(
        {
            "graph": summary["name"],
            "ranks": f"{summary['ranks']:,}{whose}",
            "instructions": f"{summary['instructions']:,}: {opcodes}",
            "computation": f"{format_time(summary['compute_s'])}, {summary['flops']:.4g} operations, "
            f"{format_size(summary['bytes_accessed'])} accessed",
        }
    )
    executions: Counter[tuple[str, float, str]] = Counter()
    for each in summary["collectives"]:
        sizes = " or ".join(map(str, sorted(set(map(len, each["groups"])))))
        executions[each["opcode"], each["bytes"], f"{len(each['groups'])} × {sizes or 0}"] += each[
            "executions"
        ]
    rows = [
        (opcode, format_size(size), groups, f"{times:,.10g}")
        for (opcode, size, groups), times in sorted(executions.items(), key=lambda row: -row[0][1] * row[1])
    ]
    if rows:
        click.echo()
        print_table([("collective", "size", "groups × ranks", "executions"), *rows[:_COLLECTIVES_SHOWN]])
    if len(rows) > _COLLECTIVES_SHOWN:
        click.echo(f"and {len(rows) - _COLLECTIVES_SHOWN:,} more, which move less; --json lists all")
