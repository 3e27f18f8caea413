"""Random composite graphs in which collectives, messages and computation overlap."""

from hypothesis import strategies as st

from graphs import graph_of, loop
from parasim.collectives.registry import names_for
from parasim.graph import ir
from parasim.graph.builder import Builder

RANKS = 4
SYSTEM = "singlerouter-4"
_NEED_MORE = (
    "in-network",
    "nccl",
    "synthesised",
    "hierarchical",
    "ring-2d",
    "torus-",
    "mesh-2d",
    "mesh-nd",
    "mesh-scatter",
)
ALGORITHMS = {
    opcode: [name for name in names_for(opcode) if not name.startswith(_NEED_MORE)]
    for opcode in sorted(ir.COLLECTIVE_OPCODES)
}


@st.composite
def graphs_with_configs(draw):
    """A graph and a translation config. Hypothesis makes each choice, and so can shrink a failing case."""
    chance, build = draw(st.randoms(use_true_random=False)), Builder()

    def seconds():
        return chance.randrange(100, 3000) * 1e-9

    def reduction():
        inputs = [build.instruction("input", "delay") for _ in range(chance.choice([0, 2]))]
        total = build.instruction("sum", "delay", inputs, seconds=chance.choice([0, seconds()]))
        return (build.subroutine("reduction", [*inputs, total]),)

    def message_in_halves(pair, size):
        made = []
        for verb in ("send", "recv"):
            start = build.instruction("start", f"{verb}-start", groups=(pair,), bytes_in=size)
            done = build.instruction("done", f"{verb}-done", [start], groups=(pair,), bytes_out=size)
            start.bonded_id, done.bonded_id = done.id, start.id
            made += [start, done]
        return made

    def instruction(after, depth):
        size = chance.randrange(1, 200) * 384
        members = tuple(chance.sample(range(RANKS), chance.choice([2, 3, 4, 4])))
        match chance.choice(
            ["delay"] * 3 + ["collective"] * 4 + ["sendrecv", "null", "message"] + ["loop", "call"] * depth
        ):
            case "delay":
                return build.instruction("work", "delay", after, seconds=seconds())
            case "null":
                return build.instruction("join", "null", after)
            case "loop":
                each = loop(build, body(depth - 1), 2)
                each.operand_ids = tuple(operand.id for operand in after)
                return each
            case "call":
                return build.instruction(
                    "call", "call", after, subroutines=(build.subroutine("called", body(depth - 1)),)
                )
            case "message":
                halves = (build.subroutine("halves", message_in_halves(members[:2], size)),)
                return build.instruction("message", "call", after, subroutines=halves)
            case "sendrecv":
                groups = tuple((members[i - 2], members[i - 1], members[i]) for i in range(len(members)))
                return build.instruction(
                    "shift", "sendrecv", after, groups=groups, bytes_in=size, bytes_out=size
                )
        opcode = chance.choice(list(ALGORITHMS))
        subroutines = reduction() if opcode in ir.REDUCING_OPCODES else ()
        return build.instruction(
            opcode, opcode, after, groups=(members,), bytes_out=size, subroutines=subroutines
        )

    def body(depth):
        made = []
        for _ in range(chance.randint(1 + 2 * depth, 3 + 3 * depth)):
            made.append(
                instruction(chance.sample(made, min(len(made), chance.choice([0, 0, 1, 1, 2]))), depth)
            )
        return made

    made = body(1)
    end = build.instruction("all", "barrier", made, groups=(tuple(range(RANKS)),))
    config = {opcode: {"algorithm": chance.choice(names)} for opcode, names in ALGORITHMS.items()}
    return graph_of(build, [*made, end]), {"collective": config}
