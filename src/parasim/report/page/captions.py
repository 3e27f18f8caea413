"""What each figure of a study plots."""

import pandas as pd

from parasim.io.wording import listed
from parasim.report.figures.headings import caption_of, heading_of
from parasim.report.saturation import is_all_traffic
from parasim.report.selection import varying
from parasim.study.config.plots import Plot
from parasim.study.results.columns import CONDITION_COLUMNS
from parasim.study.results.record import Record

_LISTS = ("bytes", "ranks", "algorithm_asked", "system_name", "workload", *CONDITION_COLUMNS)
_CAPTIONS = {
    "collectives": {"1": "The bus bandwidth of each collective against the message size."},
    "speed_up": {"1": "The speed-up over the study's first algorithm against the message size."},
    "section4_1": {
        "5": "All-reduce time against the message size, by the shape of the torus and its bandwidth.",
        "7": "All-reduce time against the message size, by algorithm and by rank count.",
        "8": "All-reduce time of each algorithm at a small and a large size, by the torus's bandwidth.",
    },
    "section4_2": {
        "9": "Each application's simulated step time over its traced one.",
        "10": "Each application's simulated communication time over its traced one, by algorithm.",
        "11": "The share of a step that each application spends communicating.",
        "12": "The communication time of one step, by system and algorithm.",
    },
    "section4_3": {"1": "The stencil's finish time under each model."},
    "section4_4": {
        "13": "All-reduce time against the message size, with reduction in the processors and in the switches.",
        "14": "The time of a training step, with reduction in the processors and in the switches.",
    },
}


def captions_of(record: Record, points: pd.DataFrame) -> dict[str, str]:
    """By the figure's number."""
    if record.plots:
        plots = map(Plot.model_validate, record.plots)
        return {str(number): caption_of(plot) for number, plot in enumerate(plots, start=1)}
    if record.figures is None or record.figures == "sweep":
        spoken = {"algorithm_asked": "algorithm", "system_name": "system"}
        lists = [heading_of(spoken.get(column, column)).lower() for column in varying(points, _LISTS)]
        measure = "mean packet latency" if is_all_traffic(points) else "finish time"
        return {"1": f"The {measure}{' by ' * bool(lists)}{listed(lists, len(_LISTS))}."}
    return _CAPTIONS.get(record.figures, {})
