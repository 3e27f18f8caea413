"""Compare latency and delivered rate under synthetic traffic with SuperSim's, in tests/reference/load_latency.csv.

    scripts/run python scripts/checks/load_latency.py [SYSTEM ...]

Each point is the mean over the reference's seeds, on both sides. The exit status is 1 if a tolerance is missed.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from parasim.cli.group import group

REFERENCE = Path(__file__).parents[2] / "tests/reference"
LATENCY, RATE = "mean_packet_latency_ticks", "delivered_rate"


def ours(settings: Path, *arguments: str) -> dict:
    """What `parasim supersim` reports. It runs in this process, which saves loading the kernels again."""
    outcome = CliRunner().invoke(group, ["supersim", str(settings), *arguments, "--json"])
    if outcome.exit_code:
        sys.exit(outcome.output or repr(outcome.exception))
    return json.loads(outcome.stdout)


def compared(runs: pd.DataFrame) -> dict[str, float]:
    """The errors at one load of one system, in percent."""
    settings = REFERENCE / f"load_latency/{runs['system'].iloc[0]}.json"
    found = [ours(settings, *override.split(), "--window", "2000:7000") for override in runs["override"]]
    means = pd.DataFrame(found)[[LATENCY, RATE]].astype(float).mean(skipna=False)
    latency, rate = 100 * (means / runs[[LATENCY, RATE]].mean() - 1)
    seeds_range = 100 * (runs[RATE].max() - runs[RATE].min()) / runs[RATE].mean()
    return {"latency": latency, "rate": rate, "seeds_range": seeds_range}


def main(systems: list[str]) -> bool:
    table, rows = pd.read_csv(REFERENCE / "load_latency.csv"), []
    for (system, load), runs in table.groupby(["system", "load"], sort=False):
        if not systems or system in systems:
            rows.append({"load": load} | compared(runs))
            print("{:32} {load:4}  latency {latency:+6.1f}%  rate {rate:+6.1f}%".format(system, **rows[-1]))
    errors = pd.DataFrame(rows).abs()
    steady, overloaded = errors[errors["load"] < 1].fillna(100), errors[errors["load"] == 1]
    beyond = overloaded["rate"][overloaded["rate"] > overloaded["seeds_range"]]
    figures = {
        "Latency below saturation, median": (steady["latency"].median(), 2),
        "Latency below saturation, 90th percentile": (steady["latency"].quantile(0.9), 8),
        "Rate below saturation, median": (steady["rate"].median(), 1.5),
        "Rate at load 1.0, largest beyond the seeds' range": (max(beyond, default=0), 5),
    }
    for name, (error, tolerance) in figures.items():
        print(f"{name}: {error:.2f}% (at most {tolerance}%)")
    return all(error <= tolerance for error, tolerance in figures.values())


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
