"""`parasim plan`."""

import shlex
from typing import Any

import click

from parasim.cli.flags import command_class, flag_of
from parasim.cli.output import json_option, print_json, print_table
from parasim.engines import ENGINE_NAMES
from parasim.io.units import format_time
from parasim.search.plans.planning import find_plans, row_of
from parasim.search.plans.search import Found
from parasim.system.supersim.overrides import parse_override
from parasim.workloads.training.generator import Training

_HEADINGS = {
    "tensor_parallel": "tensor",
    "context_parallel": "context",
    "pipeline_parallel": "pipeline",
    "virtual_stages": "virtual",
    "expert_parallel": "expert",
    "expert_tensor_parallel": "expert tensor",
    "batch": "batch",
    "zero": "zero",
    "sequence_parallel": "sequence",
    "recompute": "recompute",
}
_PLANS_SHOWN, _NOTABLE_DOUBT = 10, 0.01
_OWN_FLAGS: dict[str, dict[str, Any]] = {
    "ranks": {"required": False, "help": "Default: all of the system's."},
    "processor": {"help": "Default: the cluster's."},
    "global_batch": {"help": "Samples in a step, over all replicas. Default: one for each rank."},
}


def _training_flags(function: Any) -> Any:
    others = (name for name in Training.model_fields if name not in ("model", *_OWN_FLAGS))
    for name in reversed([*_OWN_FLAGS, *others]):
        meaning = str(Training.model_fields[name].description).partition(" Default")[0]
        searched = {"help": f"{meaning} Searched unless given."} if name in _HEADINGS else {}
        function = flag_of(Training, name, **_OWN_FLAGS.get(name, searched))(function)
    return function


@click.command(cls=command_class(Training))
@click.argument("model")
@click.argument("overrides", nargs=-1, metavar="[OVERRIDE]...")
@click.option("--system", required=True, metavar="LABEL|FILE", help="Such as dgx-h100, or a cluster's YAML.")
@click.option("--algorithm", metavar="LABEL", help="For the collectives. Default: nccl on a cluster.")
@click.option("--engine", help=f"One of {', '.join(ENGINE_NAMES)}. Default: rate.")
@click.option("--seed", default=1)
@click.option(
    "--leaders", type=int, metavar="N", help="Simulate so many plans. Default: those that could win."
)
@json_option
@_training_flags
def command(
    overrides: tuple[str, ...],
    system: str,
    algorithm: str | None,
    engine: str | None,
    seed: int,
    leaders: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Find the parallel plan with the shortest training step of MODEL on a system.

    MODEL and the options from --ranks on are those of `parasim generate train`. Those that you give stay fixed.
    An OVERRIDE changes one of the system's settings, as in oversubscription=3.
    """
    changes = dict(map(parse_override, overrides))
    found = find_plans(given, system, algorithm, engine, seed, changes, leaders, progress=True)
    if as_json:
        print_json({"plans": [row_of(each) for each in found.outcomes], "doubt": found.doubt})
    else:
        _print(found)


def _print(found: Found) -> None:
    plans = [row_of(each) for each in found.outcomes[:_PLANS_SHOWN]]
    has_experts = any(each[name] > 1 for each in plans for name in _HEADINGS if "expert" in name)
    names = [name for name in _HEADINGS if has_experts or "expert" not in name]
    rows = [
        [
            *(format_time(each["step_s"]), f"{each['tokens_per_s']:,.0f}", f"{each['mfu']:.1%}"),
            f"{each['memory_bytes'] / 1e9:.1f} GB",
            *(_text(name, each[name]) for name in names),
        ]
        for each in plans
    ]
    print_table([["step", "tokens/s", "MFU", "memory", *(_HEADINGS[name] for name in names)], *rows])
    best = _generating(found.outcomes[0].training)
    click.echo(f"\nSimulated: {len(found.outcomes)}. This writes the graph of the best:\n  {best}")
    if found.doubt > _NOTABLE_DOUBT:
        click.echo(
            f"By its estimate, another plan may be up to {found.doubt:.0%} faster. --leaders simulates more."
        )


def _text(name: str, value: object) -> str:
    words = ("none", "full") if name == "recompute" else ("no", "yes")
    return words[value] if isinstance(value, bool) else str(value)


def _generating(training: Training) -> str:
    """The command with every option that was given or found, but for those that change nothing."""
    values = {name: value for name, value in training if name in training.model_fields_set}
    values |= {"processor": training.processor.name}
    is_one_graph = training.pipeline_parallel == 1 and training.samples is None
    words = ["parasim", "generate", "train", values.pop("model"), "step.pb" if is_one_graph else "step.%d.pb"]
    if not getattr(training.sized_model(), "experts", 0):
        del values["expert_tensor_parallel"]
    for name, value in values.items():
        if name == "processor" or value != Training.model_fields[name].default:
            words += _flag(name, value)
    return shlex.join(words)


def _flag(name: str, value: object) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool) and name != "recompute":
        return [f"--{'no-' * (not value)}{flag}"]
    return [f"--{flag}", _text(name, value)]
