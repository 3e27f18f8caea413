"""`parasim inspect`."""

from typing import Any

import click

from parasim.cli.flags import import_options
from parasim.cli.output import json_option, print_json, print_overview
from parasim.cli.system_source import read_as_workload, system_flag, system_in
from parasim.graph.summary import graph_overview, summarise
from parasim.graph.together import Together
from parasim.io.units import format_time
from parasim.system.summary import summarise as summarise_system
from parasim.system.summary import system_overview
from parasim.workloads.loading import load_with_details


@click.command()
@click.argument("source")
@click.argument("overrides", nargs=-1, metavar="[OVERRIDE]...")
@system_flag
@import_options
@json_option
def command(source: str, overrides: tuple[str, ...], is_system: bool, as_json: bool, **options: Any) -> None:
    """Tell what the workload or the system in SOURCE holds.

    Of a workload: its ranks, the work of one rank, and its collectives. Of a system, which takes OVERRIDEs as in
    `parasim simulate`: its tiers, switches, links, bisection and bill.
    """
    if system := system_in(source, overrides, is_system, options):
        summary = summarise_system(system)
        if as_json:
            print_json(summary)
        else:
            print_overview(system_overview(summary))
        return
    with read_as_workload(source):
        workload, details = load_with_details(source, **options)
    if isinstance(workload, Together):
        _print_jobs(workload, as_json)
        return
    summary = summarise(workload)
    if as_json:
        print_json(summary | details)
    else:
        print_overview(graph_overview(summary, _imported_fields(details)))


def _print_jobs(together: Together, as_json: bool) -> None:
    jobs = [
        {"job": job.name, "start_s": job.start_s, "placement": job.placement, "algorithm": job.algorithm}
        | summarise(job.graph)
        for job in together.jobs
    ]
    if as_json:
        print_json({"ranks": together.ranks, "jobs": jobs})
        return
    for job in jobs:
        click.echo(f"{job['job']}, from {format_time(job['start_s'])}")
        print_overview(
            graph_overview(job, {key: str(job[key]) for key in ("placement", "algorithm") if job[key]})
        )
        click.echo()


def _imported_fields(details: dict[str, Any]) -> dict[str, str]:
    fields = {"processor": details["processor"]} if "processor" in details else {}
    if loops := details.get("loops"):
        fields["loops"] = ", ".join(f"{each['name']} × {each['simulated_trip_count']:,}" for each in loops)
    if "traced_communication_s" in details:
        fields["traced communication"] = format_time(details["traced_communication_s"])
    return fields
