"""`parasim explain`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from parasim.analysis.explain.critical_path import by_instruction
from parasim.analysis.explain.explanation import (
    Explanation,
    explain,
    explain_program,
    ranks_to_show,
    write_files,
)
from parasim.analysis.explain.overview import overview_of
from parasim.api import check_log, real_time_limit
from parasim.cli.job import best_plan
from parasim.cli.output import json_option, print_json, print_overview
from parasim.cli.simulate import read_workload, result_as_json, simulation_options
from parasim.engines.runtime.instruction_log import write_log
from parasim.errors import InputError

_RANKS_FLAG = "--timeline-ranks"
_FOR_A_STUDY_TOO = ("log", "time_limit_s")


@click.command()
@click.argument("arguments", nargs=-1, metavar="SOURCE [OVERRIDE]... | --study NAME [COLUMN=VALUE]...")
@click.option("--study", metavar="NAME", help="Explain a point of this study.")
@click.option("--row", type=int, help="The point's row in results.csv; the first under the header is 1.")
@click.option(
    "--configfile", "config_files", multiple=True, metavar="FILE", help="As the study was run with."
)
@click.option("--config", multiple=True, metavar="KEY=VALUE", help="As the study was run with. Repeatable.")
@click.option("--output", default="explanation", metavar="FOLDER", help="Where the files go.")
@click.option(_RANKS_FLAG, metavar="RANKS", help="Such as 0,2,4-7. Default: as many as fit.")
@simulation_options(needs_system=False)
@json_option
def command(
    arguments: tuple[str, ...],
    study: str | None,
    row: int | None,
    config_files: tuple[str, ...],
    config: tuple[str, ...],
    output: str,
    timeline_ranks: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Show why a run takes as long as it does.

    Writes a timeline for Perfetto, a picture and a table of the load on each link, the split of each rank's
    time, and the critical path.

    Give what `parasim simulate` takes. Or give --study, with --row or with as many COLUMN=VALUE as single out
    a point: system=torus-4x4c2b4 algorithm=bidir-ring bytes=1MB.
    """
    check_log(log := settings["log"])
    if study is not None:
        _refuse_settings(settings)
        explanation = _of_study(study, row, arguments, config_files, config, timeline_ranks, settings)
    elif row is not None or config_files or config:
        raise InputError("--row, --config and --configfile need --study")
    else:
        explanation = _of_source(arguments, timeline_ranks, settings)
    if log is not None:
        write_log(explanation.executions.trace, log)
    ranks = ranks_to_show(timeline_ranks, len(explanation.result.finish_s), _RANKS_FLAG)
    files, timeline = write_files(explanation, Path(output), ranks)
    if as_json:
        print_json(
            {"point": explanation.title, **_as_json(explanation), "timeline": timeline, "files": files}
        )
    else:
        _print(explanation, files)


def _of_source(arguments: tuple[str, ...], ranks: str | None, settings: dict[str, Any]) -> Explanation:
    if not arguments or settings["system"] is None:
        raise InputError("give a SOURCE and --system, or --study NAME for a point of a study")
    graph, overrides = read_workload(arguments[0], arguments[1:], settings)
    ranks_to_show(ranks, graph.ranks, _RANKS_FLAG)  # a mistake shows before the run
    del settings["log"], settings["supersim"]
    explanation = explain(graph, overrides=overrides, progress=True, **settings)
    result = explanation.result
    details = ", ".join(
        dict.fromkeys([*result.algorithms.values(), *arguments[1:], *settings["faults"], result.engine])
    )
    return replace(explanation, title=f"{arguments[0]} on {result.system} ({details}), seed {result.seed}")


def _of_study(
    name: str,
    row: int | None,
    selectors: tuple[str, ...],
    config_files: tuple[str, ...],
    config: tuple[str, ...],
    ranks: str | None,
    settings: dict[str, Any],
) -> Explanation:
    from parasim.analysis.explain import study_point
    from parasim.study.config.model import Settings
    from parasim.study.run.stages import Bench

    if row is not None and selectors:
        raise InputError(f"give --row or {selectors[0]}, not both")
    study = Settings.of_folder(config_files, config).study(name)
    point = (
        study_point.selected_point(study, selectors) if row is None else study_point.point_in_row(study, row)
    )
    bench = Bench(point.setup, search=best_plan)
    program = bench.program(point.size, point.seed)
    ranks_to_show(ranks, program.ranks, _RANKS_FLAG)
    given = settings["time_limit_s"]
    time_limit_s = point.setup.time_limit_s if given is None else real_time_limit(given)
    facts = bench.step_facts(point.size)
    explanation = explain_program(
        program,
        bench.system_under(program, point.seed),
        point.setup.engine,
        point.seed,
        time_limit_s,
        facts,
        str(point),
    )
    study_point.check_against_table(study, point, explanation.result.finish_s.max())
    return explanation


def _refuse_settings(settings: dict[str, Any]) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(str(option.name)) is not ParameterSource.DEFAULT
        if is_given and option.name in settings and option.name not in _FOR_A_STUDY_TOO:
            raise InputError(
                f"{option.opts[0]} does not go with --study, whose config says what to simulate. "
                "Choose a point with --row, or with COLUMN=VALUE such as algorithm=bidir-ring"
            )


def _as_json(explanation: Explanation) -> dict[str, Any]:
    return {
        **result_as_json(explanation.result),
        **explanation.split,
        "critical_path_s": sum((step.duration_s for step in explanation.path), 0.0),
        "critical_path": by_instruction(explanation.path),
        "links": [load._asdict() for load in explanation.links] or None,
        **({"shared_links": explanation.meetings} if explanation.result.jobs else {}),
    }


def _print(explanation: Explanation, files: list[Path]) -> None:
    print_overview(overview_of(explanation))
    if explanation.result.jobs and not explanation.meetings:
        click.echo("\nThe jobs met on no link")
    click.echo(f"\nWrote {', '.join(file.name for file in files)} to {files[0].parent}")
    click.echo(f"Open {files[0]} in Perfetto (ui.perfetto.dev)")
