"""`parasim estimate`."""

from dataclasses import asdict

import click

from parasim.cli.output import json_option, print_fields, print_json
from parasim.errors import InputError


@click.command()
@click.argument("study")
@click.argument("more", nargs=-1, metavar="")  # Snakemake's --config takes any number of values
@click.option("--config", multiple=True, metavar="KEY=VALUE...", help="Values of the config, as for `run`.")
@click.option("--configfile", multiple=True, metavar="FILE", help="A further config, as for `run`.")
@json_option
def command(
    study: str, more: tuple[str, ...], config: tuple[str, ...], configfile: tuple[str, ...], as_json: bool
) -> None:
    """Count the points of STUDY, and estimate the time and memory of those that are not stored yet.

    It simulates and writes nothing, but translates the smallest and the largest size of each series.
    """
    from parasim.study.config.model import Settings
    from parasim.study.plan.forecast import forecast

    if more and not config:
        raise InputError(f"expected one study, not also {more[0]!r}. KEY=VALUE goes after --config")
    found = forecast(Settings.of_folder(configfile, [*config, *more]).study(study))
    if as_json:
        print_json(asdict(found))
        return
    fields: dict[str, object] = {"points": f"{found.points:,}", "already stored": f"{found.stored:,}"}
    if found.not_estimated:
        fields["not estimated"] = f"{found.not_estimated:,}"
    if found.cpu_s:
        fields["CPU time"] = _roughly(found.cpu_s)
        fields["longest job"] = _roughly(found.longest_job_s)
        fields["memory"] = f"about {found.memory_bytes / 1e9:.1f} GB for the largest job"
    print_fields(fields)


def _roughly(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"about {seconds / length:,.0f} {unit}"
    return f"about {seconds:.0f} s"
