"""`parasim inspect`."""

from collections import Counter
from typing import Any

import click

from parasim.cli.flags import import_options
from parasim.cli.output import json_option, print_fields, print_json, print_table
from parasim.cli.system_source import read_as_workload, system_flag, system_in
from parasim.graph.summary import summarize
from parasim.graph.together import Together
from parasim.io.units import format_rate, format_size, format_time
from parasim.system.summary import summarize as summarize_system
from parasim.workloads.loading import load_with_details

_ROWS_SHOWN = 20


@click.command()
@click.argument("source")
@click.argument("overrides", nargs=-1, metavar="[OVERRIDE]...")
@system_flag
@import_options
@json_option
def command(source: str, overrides: tuple[str, ...], is_system: bool, as_json: bool, **options: Any) -> None:
    """Tell what the workload or the system in SOURCE holds.

    Of a workload: its ranks, the work of one rank, and its collectives. Of a system, which takes OVERRIDEs as in
    `parasim simulate`: its tiers, switches, links and bisection.
    """
    if system := system_in(source, overrides, is_system, options):
        (print_json if as_json else _print_system)(summarize_system(system))
        return
    with read_as_workload(source):
        workload, details = load_with_details(source, **options)
    if isinstance(workload, Together):
        _print_jobs(workload, as_json)
        return
    summary = summarize(workload)
    if as_json:
        print_json(summary | details)
    else:
        _print_summary(summary, _imported_fields(details))


def _print_jobs(together: Together, as_json: bool) -> None:
    jobs = [
        {"job": job.name, "start_s": job.start_s, "placement": job.placement, "algorithm": job.algorithm}
        | summarize(job.graph)
        for job in together.jobs
    ]
    if as_json:
        print_json({"ranks": together.ranks, "jobs": jobs})
        return
    for job in jobs:
        click.echo(f"{job['job']}, from {format_time(job['start_s'])}")
        _print_summary(job, {key: str(job[key]) for key in ("placement", "algorithm") if job[key]})
        click.echo()


def _print_system(summary: dict[str, Any]) -> None:
    fields = {name: summary[name] for name in ("system", "topology", "tiers", "routing")}
    fields["ranks"] = f"{summary['ranks']:,}"
    if "nodes" in summary:
        fields["nodes"] = (
            f"{summary['nodes']:,}, each with {summary['gpus_per_node']} × {summary['processor']} "
            f"and {summary['nics_per_node']} × NIC"
        )
        fields["scale-up domains"] = f"{summary['domains']:,}"
    if half := summary["bisection_ranks"]:
        rate = summary["bisection_bytes_per_s"]
        fields["bisection"] = (
            f"{format_rate(rate)} each way between {half:,} ranks and the rest: {format_rate(rate / half)} a rank"
        )
    print_fields(fields)
    switches = [(each["tier"], f"{each['count']:,}", each["most_ports"]) for each in summary["switches"]]
    links = [
        (
            " - ".join(each["between"]),
            f"{each['count']:,}",
            format_rate(each["bytes_per_s"]),
            format_time(each["latency_s"]),
        )
        for each in summary["links"]
    ]
    for header, rows in (
        (("switches", "count", "most ports in use"), switches),
        (("one-way links", "count", "rate", "latency"), links),
    ):
        if rows:
            click.echo()
            print_table([header, *rows[:_ROWS_SHOWN]])
    if len(links) > _ROWS_SHOWN:
        click.echo(f"and {len(links) - _ROWS_SHOWN:,} more kinds; --json lists all")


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
        print_table([("collective", "size", "groups × ranks", "executions"), *rows[:_ROWS_SHOWN]])
    if len(rows) > _ROWS_SHOWN:
        click.echo(f"and {len(rows) - _ROWS_SHOWN:,} more, which move less; --json lists all")
