"""`parasim generate train`."""

from dataclasses import fields
from typing import Any

import click

from parasim import workloads
from parasim.cli.import_options import parse_processor
from parasim.workloads.processors import PROCESSORS
from parasim.workloads.saving import save
from parasim.workloads.training.generator import DEFAULT_PROCESSOR
from parasim.workloads.training.models import ANY_TRANSFORMER, PRESETS, SIZES
from parasim.workloads.training.options import TrainingOptions


def _flags() -> list[click.Parameter]:
    flags: list[click.Parameter] = []
    for option in fields(TrainingOptions):
        name, kind = option.name.replace("_", "-"), option.metadata["written_as"]
        flags.append(
            click.Option(
                [f"--{name}/--no-{name}" if kind is bool else f"--{name}"],
                type=kind if kind in (int, float, bool) else str,
                default=option.default,
                help=option.metadata["meaning"],
            )
        )
    return flags + [
        click.Option([f"--{key.replace('_', '-')}"], type=int, help=text) for key, text in SIZES.items()
    ]


@click.command(params=_flags(), epilog=f"MODEL is one of {', '.join(PRESETS)}, or {ANY_TRANSFORMER}.")
@click.argument("model")
@click.argument("target")
@click.option("--ranks", type=int, required=True)
@click.option(
    "--processor",
    default=DEFAULT_PROCESSOR,
    callback=parse_processor,
    help=f"{', '.join(PROCESSORS)}, or TFLOPS,GIB_PER_S.",
)
def train(target: str, **settings: Any) -> None:
    """Steps of training a model.

    Where ranks differ, as in a pipeline, each has a file: put %d in TARGET.
    """
    save(workloads.train(**settings), target)
