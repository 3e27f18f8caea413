"""The workflow's jobs for a series, in this process."""

import json
from dataclasses import asdict
from pathlib import Path

from parasim.io.files import write_file
from parasim.study.plan.rendering import rendered_text
from parasim.study.run import jobs


def render_configs(series):
    files, setup = jobs.stage_files(series), series.setup
    for path, recipe in ((files.system, setup.system), (files.translation, setup.translation)):
        if path:
            write_file(path, rendered_text(recipe))


def run_jobs(series):
    """Returns the file of the series' rows."""
    files, output = jobs.stage_files(series), Path(f"{series.key}.json")
    jobs.build_graphs(json.dumps([asdict(series.setup.workload), series.sizes]), files.graphs)
    render_configs(series)
    jobs.translate(series.to_json(), files.programs)
    jobs.simulate(series.to_json(), output)
    return output
