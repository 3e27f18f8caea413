"""Random traces against a slow scheduler that does what docs/chakra.md says, and shares no code with ParaSim."""

import csv
from dataclasses import dataclass, field
from itertools import product

import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

import parasim
from parasim.workloads.importers.chakra.records import Node, NodeType, Trace, write_trace

RANKS = range(3)
STREAMS = (7, 20)
GROUPS = {"1": [0, 1], "2": [1, 2], "3": [0, 1, 2]}
SHORTEST_US = 100  # far longer than all messages together, which the slow scheduler gives no time


@dataclass(eq=False)
class Job:
    """A node, or the nodes of one collective on all its ranks."""

    name: str
    kind: str
    after: dict = field(repr=False)  # for each of its ranks, the jobs that it depends on
    unit: object = None  # what it needs to itself
    micros: int = 0
    stream: int | None = None
    send: "Job | None" = None  # of a receive
    id: int = 0


@st.composite
def programs(draw):
    """Jobs in an order in which they could run. Their ids say nothing of it, except within a stream."""
    jobs = []

    def add(kind, ranks, **fields):
        earlier = {rank: [job for job in jobs if rank in job.after] for rank in ranks}
        after = {
            rank: draw(st.lists(st.sampled_from(own), max_size=2)) if own else []
            for rank, own in earlier.items()
        }
        stream = None if kind == "host" else draw(st.sampled_from([None, None, *STREAMS]))
        jobs.append(Job(f"job{len(jobs)}", kind, after, stream=stream, **fields))
        return jobs[-1]

    # No two sums of durations are equal, so only what has the same cause happens at the same time.
    for power in draw(st.permutations(range(14))):
        micros = SHORTEST_US * 2**power
        kind = draw(st.sampled_from(["device", "collective", "device", "message", "host"]))
        rank, peer, _ = draw(st.permutations(RANKS))
        if kind == "message":
            add("recv", [peer], send=add("send", [rank]))
        elif kind == "collective":
            group = draw(st.sampled_from(list(GROUPS)))
            add(kind, GROUPS[group], unit=group, micros=micros)
        else:
            add(kind, [rank], unit=(kind, rank), micros=micros)
    ids = dict(zip(jobs, draw(st.permutations(range(len(jobs)))), strict=True))
    in_streams = [job for job in jobs if job.stream]
    ids |= zip(in_streams, sorted(ids[job] for job in in_streams), strict=True)
    for job in jobs:
        job.id = ids[job]
    for rank, stream in product(RANKS, STREAMS):  # one that the host launched throughout does not go by id
        waits = [job.after[rank] for job in jobs if job.stream == stream and rank in job.after]
        assume(len(waits) < 2 or not all(any(each.kind == "host" for each in own) for own in waits))
    return jobs


def waits_of(job, jobs):
    same_stream = [each for each in jobs if job.stream and each.stream == job.stream and each.id < job.id]
    return [
        *(each for on_rank in job.after.values() for each in on_rank),
        *(each for each in same_stream if each.after.keys() & job.after.keys()),
        *([job.send] if job.send else []),
    ]


def slow_ends(jobs):
    """When each job ends, or None if the nanoseconds that messages take would decide which goes first."""
    waits = {job: waits_of(job, jobs) for job in jobs}
    end, now = {}, 0
    while len(end) < len(jobs):
        done = {job for job in end if end[job] <= now}
        busy = {job.unit for job in end if job not in done}
        ready = [
            job for job in jobs if job not in end and done.issuperset(waits[job]) and job.unit not in busy
        ]
        if not ready:
            now = min(time for time in end.values() if time > now)
            continue
        first = min(ready, key=lambda job: (job.micros > 0, job.id))
        rivals = [job for job in ready if first.unit and job.unit == first.unit]
        causes = [each for job in rivals for each in waits[job] if end[each] == now]
        if (
            len(rivals) > 1
            and causes
            and any(end[job] == now and job.kind in ("recv", "collective") for job in end)
        ):
            return None
        end[first] = now + first.micros
    return end


def node_of(job, rank, jobs):
    attributes = {"stream": job.stream} if job.stream else {}
    name, kind, micros = job.name, NodeType.COMPUTE, job.micros
    if job.kind == "collective":
        # A ring of n reduces (n - 1) / n of the vector. So it takes its time, and leaves the network free.
        reduction_s = job.micros / 1e6 * len(job.after) / (len(job.after) - 1)
        attributes |= {
            "comm_type": 0,
            "comm_size": 6,
            "pg_name": job.unit,
            "parasim_reduction_s": reduction_s,
        }
        name, kind, micros = "sum", NodeType.COLLECTIVE, 0
    elif job.kind == "send":
        (peer,) = next(each for each in jobs if each.send is job).after
        kind, attributes = NodeType.SEND, attributes | {"comm_dst": peer, "comm_tag": job.id, "comm_size": 8}
    elif job.kind == "recv":
        (peer,) = job.send.after
        kind, attributes = (
            NodeType.RECV,
            attributes | {"comm_src": peer, "comm_tag": job.send.id, "comm_size": 8},
        )
    attributes["is_cpu_op"] = job.kind == "host"
    return Node(job.id, name, kind, [each.id for each in job.after[rank]], attributes, micros)


@pytest.mark.filterwarnings("ignore::parasim.ParaSimWarning")
@settings(
    derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
@given(jobs=programs())
def test_a_random_trace_runs_as_the_slow_scheduler_says(tmp_path, jobs):
    end = slow_ends(jobs)
    assume(end)
    for rank in RANKS:
        nodes = [node_of(job, rank, jobs) for job in jobs if rank in job.after]
        write_trace(Trace({}, [*nodes, Node(99, "idle", NodeType.INVALID, [])]), tmp_path / f"t.{rank}.et")
    result = parasim.simulate(
        parasim.load(tmp_path / "t.%d.et", groups=GROUPS),
        "singlerouter-3",
        "unidir-ring",
        engine="flow",
        overrides={"cores": 8},
        log=tmp_path / "log.csv",
    )

    def close_to(micros):
        return pytest.approx(micros, abs=SHORTEST_US / 4)

    last = [max((end[job] for job in jobs if rank in job.after), default=0) for rank in RANKS]
    assert list(result.finish_s * 1e6) == close_to(last)
    _, *rows = csv.reader((tmp_path / "log.csv").read_text().splitlines())
    logged = {name: float(finished) * 1e6 for _, name, _, _, _, finished, *_ in rows}
    expected = {job.name: end[job] for job in jobs if job.kind != "collective"}
    assert {name: logged[name] for name in expected} == close_to(expected)
