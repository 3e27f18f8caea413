"""Explained runs for tests."""

import random

from graphs import graph_of, loop, message
from parasim.analysis.explain.explanation import explain_program
from parasim.api import prepare
from parasim.graph.builder import Builder

ENGINES = ("flit", "flow", "rate", "analytic")


def explained(graph, system="ring-4c1", engine="flit", algorithm=None, **overrides):
    target, _, program = prepare(graph, system, algorithm, None, overrides, engine=engine)
    return explain_program(program, target, engine)


def random_run(seed, engine, algorithm=None):
    """Delays, input, messages, collectives, loops and conditionals that overlap and compete for cores."""
    draw, build = random.Random(seed), Builder()

    def instructions(depth):
        made = []
        for _ in range(draw.randint(3, 6)):
            after = draw.sample(made, min(len(made), draw.randint(0, 2)))
            kinds = ["delay", "delay", "infeed", "message", "message", "all-reduce", *["loop", "if"] * depth]
            made += instruction(draw.choice(kinds), after, depth)
        return made

    def instruction(kind, after, depth):
        size, seconds = draw.choice([1, 700, 4000]), draw.choice([0, 1, 1, 2, 7]) * 1e-7
        if kind == "message":
            return message(build, *draw.sample(range(4), 2), size, after, tag=draw.randrange(10**9))
        if kind == "all-reduce":
            adding = build.subroutine("add", [build.instruction("add", "delay", seconds=seconds)])
            fields = {"bytes_out": size, "groups": ((0, 1, 2, 3),), "subroutines": (adding,)}
            return [build.instruction("sum", kind, after, **fields)]
        if kind == "loop":
            return [loop(build, instructions(depth - 1), 3)]
        if kind == "if":
            ways = [build.subroutine("way", instructions(depth - 1), probability=0.5) for _ in range(2)]
            return [build.instruction("if", "conditional", after, subroutines=tuple(ways))]
        return [build.instruction(f"{seconds:g}", kind, after, seconds=seconds)]

    graph = graph_of(build, [*instructions(2), *instruction("all-reduce", [], 0)])
    overrides = {"cores": draw.randint(1, 3), "message_overhead_s": draw.choice([0, 0, 3e-8])}
    return explained(graph, engine=engine, algorithm=algorithm, **({} if engine == "analytic" else overrides))
