"""`parasim generate`: a command for each generator."""

from typing import Any

import click

from parasim.cli.flags import command_class, flag_of
from parasim.workloads.generators.base import Generator
from parasim.workloads.jobs import JobOptions, together
from parasim.workloads.loading import load
from parasim.workloads.registry import GENERATORS, generator
from parasim.workloads.saving import save

_TARGET = "TARGET: A .pb or .textproto file. With %d in its name, a file for each rank."


def _command(name: str, model: type[Generator]) -> click.Command:
    def generate(target: str, **options: Any) -> None:
        save(model(**options).graph(), target)

    subject = [model.subject] if model.subject else []
    options = [option for option in model.model_fields if option not in subject]
    options.sort(key=lambda option: option not in model.positional)
    for option in reversed(options):
        flag_of(model, option)(generate)
    arguments = [f"{each.upper()}: {model.model_fields[each].description}" for each in subject]
    return click.command(
        name,
        cls=command_class(model),
        params=[click.Argument([each]) for each in (*subject, "target")],
        help=model.__doc__,
        epilog="\n\n".join([*arguments, _TARGET]),
    )(generate)


@click.command("together", epilog=_TARGET)
@click.argument("target")
@click.option(
    "--job", "jobs", metavar="FILE", multiple=True, required=True, help="A job's workload. Repeatable."
)
@flag_of(JobOptions, "start_s")
@flag_of(JobOptions, "placement")
@flag_of(JobOptions, "algorithm")
@flag_of(JobOptions, "names")
def _together(target: str, jobs: tuple[str, ...], **options: Any) -> None:
    """Several jobs on one network. Give each other flag once for each job, or once for all."""
    save(together(list(map(load, jobs)), **options), target)


@click.group(commands=[*(_command(name, generator(name)) for name in GENERATORS), _together])
def command() -> None:
    """Write a generated graph to a .pb or .textproto file."""
