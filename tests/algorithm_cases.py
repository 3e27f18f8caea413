"""Seeded cases for every algorithm. `python tests/algorithm_cases.py` checks them all on 1 to 70 ranks."""

import itertools
import math
import random

from parasim.collectives import check
from parasim.collectives.labels import config_entry
from parasim.collectives.registry import ALGORITHMS, choose

MOST_RANKS = 70
# `null` sends nothing on purpose, and `in-network` has no schedule. The other two need a system.
NAMES = [name for name in ALGORITHMS if name not in ("null", "in-network", "nccl", "synthesised")]


def sizes(n):
    return [0, n // 2 + 0.5, 1_000_003, 2**32 + 12_801]


def factors(rng, n, count):
    found = []
    for _ in range(count - 1):
        found.append(rng.choice([each for each in range(1, n + 1) if n % each == 0]))
        n //= found[-1]
    found.append(n)
    rng.shuffle(found)
    return found


def grid_case(rng, n, dimensions, whole):
    """Options, and a group that is some of the values on each axis."""
    counts = factors(rng, n, dimensions + 1)
    widths = [count if whole else count + rng.randrange(3) for count in counts]
    axes = [sorted(rng.sample(range(width), count)) for width, count in zip(widths, counts, strict=True)]
    group = [
        sum(place * math.prod(widths[:axis]) for axis, place in enumerate(places))
        for places in itertools.product(*axes)
    ]
    return {"concentration": widths[0], "dimension_widths": widths[1:]}, sorted(group)


def options_of(rng, name, size):
    parameters = ALGORITHMS[name].parameters
    drawn = {
        "barrier": rng.choice([None, None, {"algorithm": "centralized"}]),
        "integrated_local_exchange": rng.random() < 0.5,
        "chunks": rng.randint(1, 5),
        "radix": rng.choice([2, 3, 4, 5, 8, 100]),
        "ranks_per_node": rng.randint(1, 9),
        "within": rng.choice(["direct", "bidir-ring", "halving-doubling", "binomial-tree", "bruck"]),
        "across": rng.choice(["direct", "unidir-ring", "bruck", "double-binary-tree", "sra-knomial depth=2"]),
    }
    if name == "sra-knomial" and rng.random() < 0.7:
        drawn |= {
            "radix": rng.choice([drawn["radix"], "auto"]),
            "threshold_bytes": rng.choice([0, 1000]),
            "fragment_bytes": size / rng.uniform(0.5, 6) + 1,
            "min_fragments": rng.randint(1, 3),
            "depth": rng.randint(1, 4),
            "order": rng.choice(["parallel", "ordered", "sequential"]),
        }
    return {key: value for key, value in drawn.items() if key in parameters}


def cases(rng, name, n, size):
    """Arguments of `check`: one draw of options and group for each collective that the algorithm does."""
    whole = rng.random() < 0.5
    label = {"algorithm": name} | options_of(rng, name, size)
    group = list(range(n)) if whole else rng.sample(range(2 * n), n)
    if "dimension_widths" in ALGORITHMS[name].parameters:
        layout, group = grid_case(rng, n, 2 if "2d" in name else rng.randint(1, 4), whole)
        label |= layout
    if not whole:
        rng.shuffle(group)
    for opcode in choose(config_entry(label, None)).opcodes:
        if (name, opcode) != ("dissemination", "all-reduce") or n & (n - 1) == 0:
            yield label, opcode, group, size


if __name__ == "__main__":
    rng = random.Random(1)
    for name in NAMES:
        checked = 0
        for n in range(1, MOST_RANKS + 1):
            for case in (case for size in sizes(n) for case in cases(rng, name, n, size)):
                check(*case)
                checked += 1
        print(f"{name}: {checked} schedules are correct", flush=True)
