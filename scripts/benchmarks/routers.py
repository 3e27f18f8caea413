"""Time the pipelined routers beside SuperSim, under synthetic traffic on the systems of tests/reference/load_latency/.

    scripts/run python scripts/benchmarks/routers.py PATH/supersim [SYSTEM:LOAD ...]

Both sides run the same settings without logs, until each terminal has sent 1,800 messages. SuperSim is paused twice
a second for a run of ours, so that both meet the same load on the machine. Our time is the mean CPU time of those runs.
It includes reading the settings and making the traffic, but not loading the kernel.
"""

import argparse
import statistics
import time
from pathlib import Path

from against_supersim import measure
from click.testing import CliRunner

from parasim.cli.group import group

SYSTEMS = Path(__file__).parents[2] / "tests/reference/load_latency"
CASES = ("torus_iq_dor_uniform:0.36", "hyperx_ioq_dal_bitcomp:0.28", "dragonfly_ioq_par_attack:0.26")
APPLICATION = "/workload/applications/0"
TURN_S = 0.5
MESSAGES = 1800  # of a terminal: 20,000 cycles in the first case


def ours_s(arguments: list[str]) -> float:
    start = time.process_time()
    outcome = CliRunner().invoke(group, ["supersim", *arguments], catch_exceptions=False)
    if outcome.exit_code:
        raise SystemExit(outcome.output)
    return time.process_time() - start


def row(supersim: Path, case: str) -> str:
    system, _, load = case.partition(":")
    arguments = [
        str(SYSTEMS / f"{system}.json"),
        f"{APPLICATION}/warmup_threshold=float=0",
        f"{APPLICATION}/blast_terminal/request_injection_rate=float={load}",
        f"{APPLICATION}/blast_terminal/num_transactions=uint={MESSAGES}",
    ]
    ours_s(arguments)
    turns = [ours_s(arguments)]
    command = [str(supersim), *arguments]
    theirs = measure(command, between_turns=lambda: turns.append(ours_s(arguments)), turn_s=TURN_S).cpu_s
    ours = statistics.mean(turns)
    return f"| `{system}` | {load} | {theirs:.1f} s | {ours:.3f} s | {theirs / ours:.0f}× |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("supersim", type=Path, help="the SuperSim binary")
    parser.add_argument("cases", nargs="*", default=CASES, metavar="SYSTEM:LOAD")
    arguments = parser.parse_args()
    print("| System | Load | SuperSim | ParaSim | Speed-up |\n|---|--:|--:|--:|--:|")
    for case in arguments.cases:
        print(row(arguments.supersim.absolute(), case), flush=True)


if __name__ == "__main__":
    main()
