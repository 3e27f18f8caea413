"""`parasim inspect`."""

from collections import Counter
from typing import Any

import click

from parasim.cli.flags import import_options
from parasim.cli.output import json_option, print_fields, print_json, print_table
from parasim.graph.summary import summarize
from parasim.io.units import format_size, format_time
from parasim.workloads.loading import load_with_details

_COLLECTIVES_SHOWN = 20


@click.command()
@click.argument("source")
@import_options
@json_option
def command(source: str, as_json: bool, **options: Any) -> None:
    """Tell what the workload in SOURCE holds: its ranks, the work of one rank, and its collectives."""
    workload, details = load_with_details(source, **options)
    summary = summarize(workload)
    if as_json:
        print_json(summary | details)
    else:
        _print_summary(summary, _imported_fields(details))


def _imported_fields(details: dict[str, Any]) -> dict[str, str]:
    fields = {"processor": details["processor"]} if "processor" in details else {}
    if loops := details.get("loops"):
        fields["loops"] = ", ".join(f"{each['name']} × {each['simulated_trip_count']:,}" for each in loops)
    if "traced_communication_s" in details:
        fields["traced communication"] = format_time(details["traced_communication_s"])
    return fields


def _print_summary(summary: dict[str, Any], more_fields: dict[str, str]) -> None:
    whose = "" if summary["rank"] is None else f" (what follows is of rank {summary['rank']})"
    opcodes = ", ".join(f"{count:,} {opcode}" for opcode, count in summary["opcodes"].items())
    print_fields(
        {
            "graph": summary["name"],
            "ranks": f"{summary['ranks']:,}{whose}",
            "instructions": f"{summary['instructions']:,}: {opcodes}",
            "computation": f"{format_time(summary['compute_s'])}, {summary['flops']:.4g} operations, "
            f"{format_size(summary['bytes_accessed'])} accessed",
            **({"overlap": f"on {summary['cores']} cores a rank"} if summary["cores"] > 1 else {}),
            **more_fields,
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
