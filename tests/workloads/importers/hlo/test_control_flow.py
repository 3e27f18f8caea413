"""Transfers that outlive an iteration, and branches that follow from the rank or from a loop's counter."""

import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import parasim
from parasim import InputError, limits
from parasim.errors import ParaSimWarning
from parasim.graph.io import read_graph
from parasim.graph.ir import Graph
from parasim.graph.rank_graphs import RankGraphs
from parasim.graph.summary import summarise
from parasim.workloads.saving import save

pytestmark = pytest.mark.filterwarnings("error::parasim.errors.ParaSimWarning")

BIG = "f32[20500000]"  # a millisecond on a link of singlerouter-4
CONTEXT = f"({BIG}, u32[], token[])"
RING, CHAIN = "{0,1},{1,2},{2,3},{3,0}", "{0,1},{1,2},{2,3}"
SYNC = (
    "all-reduce({}), channel_id=9, replica_groups={{{{0,1,2,3}}}}, use_global_device_ids=true, to_apply=sum"
)
DATA = f"t = token[] after-all()\nx = {BIG} constant({{...}})\n"
WORK = '{} = f32[] custom-call(), custom_call_target="work"\n'
MS = {"op_seconds": {"work": 1e-3}}


def message(name, side, pairs=RING, channel=1):
    peers = f"frontend_attributes={{_xla_send_recv_source_target_pairs={{{pairs}}}}}"
    return f"{name} = {CONTEXT} {side}({'x, ' * (side == 'send')}t), channel_id={channel}, {peers}\n"


def done(name, side):
    return f"{name}.done = token[] {side}-done({name})\n"


def loop(count, body, carried=(), first=(), then=()):
    """The computations, and the entry's lines. `carried` are the names in the body and after the loop of what
    starts as `first` and is replaced by `then`. The counter is `i`, and `count` may name the invariant `me`."""
    state = f"(s32[], u32[]{f', {CONTEXT}' * len(carried)})"

    def members(of):
        return "".join(f"{name} = get-tuple-element({of}), index={n}\n" for n, name in enumerate(carried, 2))

    head = (
        f"s = {state} parameter(0)\ni = get-tuple-element(s), index=0\nme = get-tuple-element(s), index=1\n"
    )
    bound = f"constant({count})" if isinstance(count, int) else count
    computations = (
        f"test {{\n{head}n = s32[] {bound}\nROOT go = compare(i, n), direction=LT\n}}\n"
        f"body {{\n{head}{DATA}{members('s')}{body}one = s32[] constant(1)\nj = add(i, one)\n"
        f"ROOT next = tuple({', '.join(['j', 'me', *then])})\n}}\n"
    )
    entry = (
        f"zero = s32[] constant(0)\nid = u32[] partition-id()\ninit = tuple({', '.join(['zero', 'id', *first])})\n"
        f"loop = while(init), condition=test, body=body\n{members('loop')}"
    )
    return computations, entry


def branches(**bodies):
    return "".join(
        f"{name} {{\n{DATA}{body}ROOT q = u32[] parameter(0)\n}}\n" for name, body in bodies.items()
    )


def run(graph):
    return parasim.simulate(graph, "singlerouter-4", engine="flow")


def finish_ms(graph):
    return run(graph).finish_s.max() * 1e3


def size(graph):
    return sum(1 for _ in graph.entry.walk())


def shift(imported, count, awaits_first):
    waits, work = done("rx", "recv") + done("tx", "send"), WORK.format("w")
    body = (waits + work if awaits_first else work + waits) + message("rx1", "recv") + message("tx1", "send")
    computations, entry = loop(count, body, ["rx", "tx"], ["rx0", "tx0"], ["rx1", "tx1"])
    return imported(
        DATA + message("rx0", "recv") + message("tx0", "send") + entry + waits, computations, **MS
    )


@pytest.mark.parametrize(
    ("count", "awaits_first", "ms"), [(10, False, 11), (10, True, 21), (1, False, 2), (0, False, 1)]
)
def test_a_transfer_is_awaited_in_the_next_iteration(imported, count, awaits_first, ms):
    graph, details = shift(imported, count, awaits_first)
    assert finish_ms(graph) == pytest.approx(ms, rel=1e-3)
    assert sum(each["simulated_executions"] for each in details["collectives"]) == 2 * (count + 1)


def test_such_a_loop_stays_a_loop(imported):
    assert size(shift(imported, 10**9, False)[0]) == size(shift(imported, 10, False)[0])


PERMUTE = f"({BIG}, {BIG}) collective-permute-start(x), channel_id=2, source_target_pairs={{{CHAIN}}}"
REDUCE = f"(({BIG}), {BIG}) all-reduce-start(x), channel_id=9, use_global_device_ids=true, to_apply=sum"
# The start and the opcode of transfers that share no link. With a pause before each, no tie decides a time.
KINDS = {
    "permute": (PERMUTE.replace(CHAIN, "{0,1}"), "collective-permute"),
    "reduce": (REDUCE + ", replica_groups={{0},{1},{2,3}}", "all-reduce"),
    "recv": (message("", "recv", "{1,0}")[3:-1], "recv"),
    "send": (message("", "send", "{1,0}")[3:-1], "send"),
}


def test_a_pipelined_loop_takes_as_long_as_its_iterations_written_out(imported):
    @settings(derandomize=True, deadline=None, database=None, max_examples=15)
    @given(st.permutations([*KINDS, "work", "work"]), st.permutations(range(10)), st.integers(1, 5))
    def check(kinds, places, count):
        def lines(suffix, awaited):
            """An iteration. Each transfer's done comes before its next start; the rest is in any order."""
            found, free = {}, iter(places)
            for number, kind in enumerate(kinds):
                if kind == "work":
                    found[next(free)] = WORK.format(f"w{number}{suffix}")
                else:
                    early, late = sorted((next(free), next(free)))
                    found[early] = f"{kind}{awaited}.done = token[] {KINDS[kind][1]}-done({kind}{awaited})\n"
                    found[late] = f"{kind}{suffix}.pause = abs(p)\n{kind}{suffix} = {KINDS[kind][0]}\n"
            return "".join(found[place] for place in sorted(found))

        def ends(suffix):
            return "".join(done(kind + suffix, KINDS[kind][1]) for kind in KINDS)

        starts = DATA + "".join(f"{kind}0 = {KINDS[kind][0]}\n" for kind in KINDS)
        names = [[kind + suffix for kind in KINDS] for suffix in ("", "0", "1")]
        computations, entry = loop(count, "p = f32[1024] constant({...})\n" + lines("1", ""), *names)
        flat = "".join(lines(str(n + 1), str(n)) for n in range(count))
        rolled = run(imported(starts + entry + ends(""), computations, **MS)[0])
        written = run(imported(starts + flat + ends(str(count)), **MS)[0])
        assert rolled.finish_s == pytest.approx(written.finish_s, rel=1e-3)
        assert list(rolled.bytes_sent) == list(written.bytes_sent)

    check()


def two_deep(imported, count):
    """A permute is awaited two iterations after it starts, so one is always under way."""
    start, kind = KINDS["permute"]
    body = WORK.format("w") + done("a", kind) + f"c = {start}\n"
    computations, entry = loop(count, body, ["a", "b"], ["a0", "b0"], ["b", "c"])
    entry = f"{DATA}a0 = {start}\nb0 = {start}\n{entry}{done('a', kind)}{done('b', kind)}"
    return imported(entry, computations, op_seconds={"work": 2e-3})[0]


def test_a_loop_without_a_quiet_point_is_unrolled_up_to_the_limit(imported):
    assert finish_ms(two_deep(imported, 6)) == pytest.approx(6 * 2 + 1, rel=1e-3)
    with pytest.raises(
        InputError, match=f"loop: .* {limits.MAX_UNROLLED_OPS:,} unrolled ops.*--trip-count loop=N"
    ):
        two_deep(imported, 10**7)


def test_a_recv_matches_the_send_of_the_iteration_before(imported):
    def whole(name, side):
        return message(name, side) + done(name, side)

    computations, entry = loop(10, WORK.format("w") + whole("rx", "recv") + whole("tx", "send"))
    graph, _ = imported(DATA + whole("first", "send") + entry + whole("last", "recv"), computations, **MS)
    assert finish_ms(graph) == pytest.approx(11, rel=1e-3)


def test_a_transfer_runs_beside_a_loop_that_only_carries_it(imported):
    start, kind = KINDS["permute"]
    computations, entry = loop(3, WORK.format("w"), ["a"], ["a0"], ["a"])
    entry = f"{DATA}a0 = {start}\n{entry}{done('a', kind)}{WORK.format('after')}"
    assert finish_ms(imported(entry, computations, op_seconds={"work": 1e-4})[0]) == pytest.approx(
        1.1, rel=1e-3
    )


def test_a_wrapper_s_done_awaits_the_messages_in_it(imported):
    wrapped = f"w {{\n{DATA}{message('tx', 'send')}{message('rx', 'recv')}ROOT both = tuple(tx, rx)\n}}"
    entry = f"s = ((), ()) async-start(), calls=w\nd = () async-done(s)\n{WORK.format('after')}"
    assert finish_ms(imported(entry, wrapped, **MS)[0]) == pytest.approx(2, rel=1e-3)


def test_a_done_without_a_start_is_named(imported):
    with pytest.warns(ParaSimWarning, match="cannot be traced to their start.*: p.done"):
        imported(done("p", "recv"))


def test_sends_match_by_their_pairs(imported):
    receives = message("a", "recv", "{1,2}", channel=2) + message("b", "recv", "{0,1}", channel=3)
    result = run(imported(DATA + receives + message("tx", "send", "{0,1},{1,2}"))[0])
    assert list(result.bytes_sent) == [82e6, 82e6, 0, 0]
    assert list(result.finish_s * 1e3) == pytest.approx([0, 1, 1, 0], abs=1e-3)
    with pytest.raises(InputError, match=r"tx has no recv.* rank 2 sends more messages to rank 3"):
        imported(DATA + receives + message("tx", "send", CHAIN))


def test_channels_tell_sends_apart_where_each_has_its_recv(imported):
    halves = [("a", "send", 1), ("b", "send", 2), ("c", "recv", 2), ("d", "recv", 1)]
    graph, _ = imported(DATA + "".join(message(name, side, RING, channel) for name, side, channel in halves))
    tags = {each.name: each.tag for each in graph.entry.walk()}
    assert tags["a"] == tags["d"] != tags["b"] == tags["c"]


BUSY_OR_IDLE = branches(busy=WORK.format("w"), idle="")
CHOICE = "c = conditional(mine, me, me), true_computation=busy, false_computation=idle\n"
IS_FIRST = "edge = u32[] constant(0)\nmine = compare(me, edge), direction=EQ\n"


def uneven(imported, count=20, **options):
    computations, entry = loop(
        count, f"{IS_FIRST}{CHOICE}y = f32[8] constant({{...}})\nr = f32[8] {SYNC.format('y')}\n"
    )
    return imported(entry, BUSY_OR_IDLE + computations, **MS, **options)[0]


def test_each_rank_takes_its_own_branch(imported, tmp_path):
    graphs = uneven(imported)
    result = run(graphs)
    assert list(result.compute_s * 1e3) == pytest.approx([20, 0, 0, 0], abs=1e-3)
    assert list(result.finish_s * 1e3) == pytest.approx([20] * 4, rel=1e-3)
    assert size(uneven(imported, 10**9)[0]) == size(graphs[0])
    graphs.write(tmp_path)
    assert finish_ms(parasim.load(tmp_path / "graph.%d.pb")) == finish_ms(graphs)


@pytest.mark.parametrize(("command", "target"), [("import", "all.pb"), ("convert", "all.textproto")])
def test_ranks_that_differ_can_share_one_file(imported, cli, tmp_path, command, target):
    uneven(imported)
    cli("import", tmp_path / "module.txt", "one.pb", "--op-seconds", "work=1e-3")
    cli(command, "one.pb", target)
    assert list(run(parasim.load(target)).compute_s * 1e3) == pytest.approx([20, 0, 0, 0], abs=1e-3)
    with warnings.catch_warnings(action="default"):
        assert "shows rank 0" in cli("render", target, "picture.dot").stderr
    with pytest.raises(InputError, match="opcode 'rank-graph-v1'"):
        read_graph(target)  # as any reader of ParaGraph's format


def test_a_packed_file_needs_all_its_ranks(imported, tmp_path):
    graphs = uneven(imported)
    save(RankGraphs.of([graphs[0], graphs[1]]), tmp_path / "two.pb", may_pack=True)
    with pytest.raises(InputError, match="rank 0: it communicates with rank 2"):
        parasim.load(tmp_path / "two.pb")


@pytest.mark.parametrize(
    ("op", "options"),
    [
        ('custom-call(p), custom_call_target="f", called_computations={inner}', {}),
        (
            'custom-call(p), custom_call_target="f", called_computations={sum, inner}',
            {"op_seconds": {"f": 1}},
        ),
        ("call(p), to_apply=inner", {"op_seconds": {"outer": 1}}),
    ],
)
def test_traffic_inside_an_op_that_is_one_delay_is_warned_of(imported, op, options):
    inner = f"inner {{\nq = f32[1024] parameter(0)\nROOT r = f32[1024] {SYNC.format('q')}\n}}"
    with pytest.warns(ParaSimWarning) as caught:
        imported(f"outer = f32[1024] {op}", inner, **options)
    assert any("that traffic is not simulated: outer" in str(each.message) for each in caught)


def test_options_that_go_against_the_ranks_are_warned_of(imported):
    with pytest.warns(ParaSimWarning, match="follow from the rank.*: c"):
        assert isinstance(uneven(imported, branch_probabilities={"c": [0.5, 0.5]}), Graph)
    with pytest.warns(ParaSimWarning, match="count on to the ranks asked for"):
        assert uneven(imported, ranks=6).ranks == 6


def taken(imported, lines, before="", header="num_partitions=4"):
    """The branch of each rank, of four, by the index `k` that the lines compute from `me`."""
    ways = branches(**{f"b{n}": WORK.format(f"w{n}") for n in range(4)})
    constants = "".join(f"c{n} = s32[] constant({n})\n".replace("c-", "m") for n in range(-2, 5))
    entry = (
        f"id = u32[] partition-id()\nme = s32[] convert(id)\n{constants}{lines.replace('; ', chr(10))}\n"
        "c = conditional(k, id, id, id, id), branch_computations={b0, b1, b2, b3}"
    )
    graphs, _ = imported(entry, ways + before, header, **MS)
    each_rank = [graphs] * 4 if isinstance(graphs, Graph) else graphs.values()
    return [int(each.name[1]) for graph in each_rank for each in graph.entry.walk() if each.seconds == 1e-3]


TABLE = "table = s32[4] constant({2, 0, 3, 1}); "
HALVED = "halved {\n a = s32[] parameter(0)\n two = s32[] constant(2)\n h = divide(a, two)\n ROOT t = tuple(a, h)\n}"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("k = copy(c2)", [2, 2, 2, 2]),
        ("k = subtract(me, c2)", [3, 3, 0, 1]),  # out of range is the last
        ("a = multiply(me, c3); k = remainder(a, c4)", [0, 3, 2, 1]),
        ("a = subtract(me, c3); k = divide(a, m2)", [1, 1, 0, 0]),
        ("a = subtract(me, c3); b = remainder(a, c2); k = negate(b)", [1, 0, 1, 0]),
        ("a = shift-right-logical(me, c1); b = and(me, c1); d = shift-left(b, c1); k = or(a, d)", [0, 2, 1, 3]),
        ("k = clamp(c1, me, c2)", [1, 1, 2, 2]),
        ("u = u32[] constant(1); v = subtract(id, u); w = minimum(v, u); k = s32[] convert(w)", [1, 0, 1, 1]),
        ("f = f32[] convert(me); h = f32[] constant(0.7); g = multiply(f, h); k = s32[] convert(g)", [0, 0, 1, 2]),
        ("a = compare(me, c2), direction=GE; b = not(a); k = select(b, c3, me)", [3, 3, 2, 3]),
        (TABLE + "a = s32[1] dynamic-slice(table, id); k = s32[] bitcast(a)", [2, 0, 3, 1]),
        (TABLE + "j = add(me, c2); a = s32[1] dynamic-slice(table, j); k = s32[] reshape(a)", [3, 1, 1, 1]),
        (TABLE + "j = s32[1] reshape(me); k = s32[] gather(table, j), slice_sizes={1}", [2, 0, 3, 1]),
        (TABLE + "m = s32[2,2] reshape(table); k = s32[1,1] dynamic-slice(m, me, c1)", [0, 1, 1, 1]),
        (
            "i = s32[4] iota(), iota_dimension=0; b = s32[4] broadcast(me), dimensions={}; "
            "l = compare(i, b), direction=GT; n = s32[4] convert(l); "
            "k = s32[] reduce(n, c0), dimensions={0}, to_apply=sum",
            [3, 2, 1, 0],
        ),
        ("f = (s32[], s32[]) fusion(me), calls=halved; k = get-tuple-element(f), index=1", [0, 0, 1, 1]),
        ("f = call(me), to_apply=halved; b = opt-barrier(f); k = get-tuple-element(b), index=1", [0, 0, 1, 1]),
        ("d = pred[] parameter(1); n = compare(me, c4), direction=EQ; a = and(d, n); k = s32[] convert(a)", [0] * 4),
    ],
)  # fmt: skip
def test_branch_indices(imported, lines, expected):
    assert taken(imported, lines, HALVED) == expected


def test_replicas_and_partitions_have_their_own_ids(imported):
    header = "replica_count=2, num_partitions=2"
    assert taken(imported, "k = copy(me)", header=header) == [0, 1, 0, 1]
    assert taken(imported, "r = u32[] replica-id(); k = s32[] convert(r)", header=header) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("d = s32[] parameter(1); k = add(me, d)", "the parameter d"),
        (
            "table = s32[16] constant({...}); k = s32[] dynamic-slice(table, id)",
            "table, whose values the dump leaves out",
        ),
        ("k = s32[] count-leading-zeros(me)", "the count-leading-zeros k"),
    ],
)
def test_what_keeps_a_branch_unknown_is_named(imported, lines, cause):
    with pytest.warns(ParaSimWarning, match=f"all ranks take the same: c .*{cause}"):
        taken(imported, lines)


def test_a_branch_may_follow_from_the_rank_and_the_counter(imported):
    def pipeline(count):
        body = f"stage = s32[] convert(me)\nmine = compare(i, stage), direction=GE\n{CHOICE}"
        computations, entry = loop(count, body)
        return imported(entry, BUSY_OR_IDLE + computations, **MS)[0]

    assert list(run(pipeline(10)).compute_s * 1e3) == pytest.approx([10, 9, 8, 7])
    assert size(pipeline(50)[0]) == size(pipeline(10)[0])
    with pytest.warns(ParaSimWarning, match="what changes in the loop loop"):
        pipeline(10**7)


def test_a_pipeline_that_jax_compiled():
    """On a mesh of 2 × 4, each stage but the second multiplies two matrices in three of the six iterations."""
    graphs = parasim.load(Path(__file__).parent / "xla" / "stages_by_rank.hlo")
    assert [round(summarise(each)["flops"] / (2 * 256**3)) for each in graphs.values()] == [3, 0, 3, 3] * 2


def test_a_trip_count_may_follow_from_the_rank(imported):
    computations, entry = loop("convert(me)", WORK.format("w"))
    assert list(run(imported(entry, computations, **MS)[0]).compute_s * 1e3) == pytest.approx(
        [0, 1, 2, 3], abs=1e-3
    )


def test_ranks_that_differ_only_in_messages_share_a_graph(imported):
    entry = f"me = u32[] partition-id()\n{IS_FIRST}{CHOICE}"
    graph, _ = imported(
        entry, branches(busy=message("tx", "send", "{0,3}"), idle=message("rx", "recv", "{0,3}", 2))
    )
    assert isinstance(graph, Graph)
    assert list(run(graph).finish_s * 1e3) == pytest.approx([0, 0, 0, 1], abs=1e-3)


def test_members_meet_from_different_branches_or_are_missed(imported):
    entry, sync = f"me = u32[] partition-id()\n{IS_FIRST}{CHOICE}", f"r = {BIG} {SYNC.format('x')}\n"
    alone = finish_ms(imported(DATA + sync)[0])
    graphs, _ = imported(entry, branches(busy=WORK.format("w") + sync, idle=sync), **MS)
    assert alone < finish_ms(graphs) == pytest.approx(alone + 1, rel=0.1)
    with pytest.raises(
        InputError, match=r"r would never end.* rank 0 .* 1 time.* rank 1, of the same group, 0"
    ):
        imported(entry, branches(busy=sync, idle=""))


def test_a_transfer_that_some_ranks_carry_through_branches(imported):
    def relay(count):
        """Rank 1 sends in each iteration, and rank 0 awaits that after its work in the next."""
        head = f"{DATA}q = {CONTEXT} parameter(0)\n"
        ways = (
            f"busy {{\n{head}{WORK.format('w')}{done('q', 'recv')}{message('rx1', 'recv', '{1,0}')}}}\n"
            f"idle {{\n{head}{WORK.format('w')}{message('tx', 'send', '{1,0}')}{done('tx', 'send')}"
            "ROOT same = opt-barrier(q)\n}\n"
        )
        computations, entry = loop(
            count, IS_FIRST + CHOICE.replace("me, me", "rx, rx"), ["rx"], ["rx0"], ["c"]
        )
        first = message("rx0", "recv", "{1,0}") + message("tx0", "send", "{1,0}") + done("tx0", "send")
        return imported(DATA + first + entry + done("rx", "recv"), ways + computations, **MS)[0]

    assert list(run(relay(10)).finish_s * 1e3) == pytest.approx([11, 10, 10, 10], rel=1e-3)
    assert size(relay(10**9)[0]) == size(relay(10)[0])


def test_only_the_ranks_of_a_branch_wait_in_it(imported):
    start, kind = REDUCE, "all-reduce"
    waiting = (
        f"busy {{\nq = {CONTEXT} parameter(0)\n{done('q', kind)}}}\nidle {{\nq = {CONTEXT} parameter(0)\n}}\n"
    )
    entry = f"{DATA}s = {start}\nme = u32[] partition-id()\n{IS_FIRST}{CHOICE.replace('me, me', 's, s')}"
    alone = finish_ms(imported(f"{DATA}s = {start}", reduction_traffic=0)[0])
    graphs, _ = imported(entry + WORK.format("w"), waiting, reduction_traffic=0, op_seconds={"work": 1e-2})
    assert list(run(graphs).finish_s * 1e3) == pytest.approx([10 + alone, 10, 10, 10], rel=1e-2)
    with pytest.warns(ParaSimWarning, match="other end is outside that branch: c"):
        imported(
            entry.replace(IS_FIRST, "mine = pred[] parameter(1)\n"),
            waiting,
            branch_probabilities={"c": [0.5, 0.5]},
        )
