"""`parasim tune`."""

import json
from pathlib import Path

import click

from parasim.cli.output import json_option, print_json, print_table
from parasim.io.units import format_size
from parasim.search.tuning.outcome import DEFAULT_FOLDER, Tuning, write_results
from parasim.search.tuning.tuner import tune
from parasim.study import layout
from parasim.study.config.model import Settings


@click.command()
@click.argument("config", nargs=-1)
@click.option(
    "--system", "systems", multiple=True, metavar="LABEL|FILE", help="Tune for this, such as dgx-h100."
)
@click.option("--ranks", multiple=True, metavar="N", help="A rank count to tune for.")
@click.option(
    "--size", "sizes", multiple=True, metavar="SIZE", help="On a cluster, by default 1 KiB to 16 GiB."
)
@click.option("--collective", "collectives", multiple=True, metavar="NAME", help="By default all-reduce.")
@click.option(
    "--table", metavar="FILE", help="Learn from this CSV file of measurements, and simulate nothing."
)
@click.option("--metric", metavar="COLUMN", help="A cost or a bandwidth. By default the time.")
@click.option("--policy", metavar="KIND", help="static, random, round-robin, decision-tree or random-forest.")
@click.option("--library", metavar="NAME", help="Choose only among the algorithms of openmpi, ucc or nccl.")
@click.option("--budget", metavar="N|N%", help="The most simulations. By default a third of the grid.")
@click.option("--output", default=DEFAULT_FOLDER, metavar="FOLDER")
@click.option("--workflow-config", hidden=True, default="{}")  # Snakemake's --config, as JSON
@json_option
def command(
    config: tuple[str, ...],
    output: str,
    workflow_config: str,
    as_json: bool,
    **keys: str | tuple[str, ...] | None,
) -> None:
    """Learn which algorithm is best for each size, rank count and system, and write a policy.

    The settings are the `tune` section of config/config.yaml, or of the CONFIG files; a later one wins.
    With --system or --table, only the files that you name are read. The first four options may be repeated.
    """
    given = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in keys.items()
        if value not in (None, ())
    }
    files = config or ([] if keys["table"] or keys["systems"] else [layout.own_or_packaged(layout.CONFIG)])
    tuning = tune(Settings.read(files, {"tune": given} if given else json.loads(workflow_config)))
    exports = write_results(tuning, Path(output))
    counts = {
        opcode: {"grid": each.grid, "used": len(each.rows), "new": each.new}
        for opcode, each in tuning.simulations.items()
    }
    if as_json:
        notes = {
            str(path): {"rules": each.rules, "notes": each.notes, "usage": each.usage}
            for path, each in exports.items()
        }
        print_json({"policy": Path(output, "policy.json"), "simulations": counts, "exports": notes})
        return
    _print_rules(tuning)
    for opcode, count in counts.items():
        click.echo(
            f"{opcode}: used {count['used']} of the grid's {count['grid']} points, {count['new']} of them new"
        )
    click.echo(f"Wrote {Path(output, 'policy.json')} and {Path(output, 'figure1.png')}")
    for path, export in exports.items():
        click.echo(
            "\n  ".join([f"Wrote {path} with {export.rules} of the rules", *export.usage, *export.notes])
        )


def _print_rules(tuning: Tuning) -> None:
    rows = [
        (opcode, system, ranks, format_size(size), algorithm)
        for opcode, system, ranks, size, algorithm in tuning.rules.itertuples(index=False)
    ]
    print_table([("collective", "system", "from ranks", "from size", "algorithm"), *rows])
