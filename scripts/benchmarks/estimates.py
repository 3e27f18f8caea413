"""Set the estimates of time and memory beside what points really take, each in a process of its own."""

import time

from processes import in_own_process, peak_mib

from parasim import engines, workloads
from parasim.study.plan import rendering
from parasim.study.plan.estimates import Work, simulation_cost
from parasim.system.loading import load_system
from parasim.translation.lower import lower

CASES = [
    ("flit", "torus-4x4c2b4", "torus-ile", 1e7),
    ("flit", "torus-16x16c2b4", "torus-ile", 5e4),
    ("flit", "torus-8x8c2b4", "torus-sle", 2e6),
    ("flit", "fattree-16c8", "bidir-ring", 1e6),
    ("flit", "torus-8x8c2b4", "recursive-doubling", 2e5),
    ("flow", "torus-16x16c2b4", "torus-ile", 1e7),
    ("flow", "fattree-16c8", "bidir-ring", 1e9),
    ("analytic", "torus-16x16c2b4", "torus-ile", 1e7),
]


def measure(engine, label, algorithm, size):
    engines.compile_kernels(engine)
    system = load_system(label)
    translation = rendering.open_translation(algorithm, rendering.translation_config(algorithm, system.grid))
    started = time.process_time()
    program = lower(workloads.allreduce(system.ranks, size), translation.with_defaults(system.grid))
    translated = time.process_time()
    engines.run_program(program, system, engine)
    seconds = time.process_time() - translated
    megabytes = peak_mib() * 2**20 / 1e6
    work = Work.of(program)
    cost = simulation_cost(work, system, engine)
    return (
        f"{engine:8} {label:16} {algorithm:18} {size:5.0e} B  {work}  translated in {translated - started:.2f} s\n"
        f"    {seconds:.2f} s, estimated {cost.seconds:.2f}; {megabytes:.0f} MB, estimated {cost.megabytes:.0f}"
    )


if __name__ == "__main__":
    for case in CASES:
        print(in_own_process(measure, *case), flush=True)
