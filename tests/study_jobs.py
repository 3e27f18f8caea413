"""The workflow's jobs, in this process."""

from dataclasses import dataclass, field
from pathlib import Path

from parasim.io.files import write_file
from parasim.study import layout
from parasim.study.plan.rendering import rendered_text
from parasim.study.results import outcomes
from parasim.study.run import jobs
from parasim.study.run.orders import Order


@dataclass
class Scheduler:
    """Stands in for Snakemake."""

    cores: int | None = 1
    runs_jobs: bool = True
    forced: dict[str, None] = field(default_factory=dict)  # in the order in which jobs can make them

    def force(self, files):
        self.forced |= dict.fromkeys(files)

    def orders(self, plan, output_pattern):
        """Those of one rule, by their outputs."""
        by_output = {output_pattern.format(name=name): order for name, order in plan.orders.items()}
        return {Path(output): by_output[output] for output in self.forced if output in by_output}


def render_configs(series):
    files, setup = jobs.stage_files(series.setup), series.setup
    for path, recipe in ((files.system, setup.system), (files.translation, setup.translation)):
        if path:
            write_file(path, rendered_text(recipe))


def run_jobs(*series):
    """All their points as one batch. Returns the file of their rows."""
    order = Order.of([point for each in series for point in each.points], [], "programs")
    log = Path(f"{order.name}.outcomes")
    jobs.build_graphs(order)
    for each in series:
        render_configs(each)
    jobs.translate(order, Path(order.programs))
    jobs.simulate(order, log)
    return outcomes.write_rows(series, [log], "s", "")


def run_planned_jobs(plan, scheduler):
    """Those that the plan has given out, up to `simulate`."""
    for series in (series for study in plan.planned.values() for series in study):
        render_configs(series)
    for order in scheduler.orders(plan, layout.GRAPHS_BUILT).values():
        jobs.build_graphs(order)
    for output, order in scheduler.orders(plan, layout.PROGRAMS).items():
        jobs.translate(order, output)
    for output, order in scheduler.orders(plan, layout.OUTCOMES).items():
        output.unlink(missing_ok=True)
        jobs.simulate(order, output)
