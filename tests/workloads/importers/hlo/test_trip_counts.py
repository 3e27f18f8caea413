import itertools
import operator

import pytest

from parasim.errors import ParaSimWarning
from parasim.workloads.importers.hlo.parser import parse_module
from parasim.workloads.importers.hlo.trip_counts import LoopFacts

# The counter, its step and its bound all travel in the state.
LOOP = """
body {{
  s = (s32[], s32[], s32[]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  step = s32[] get-tuple-element(s), index=1
  bound = s32[] get-tuple-element(s), index=2
  next = s32[] add(step, i)
  ROOT t = (s32[], s32[], s32[]) tuple(next, step, bound)
}}
test {{
  s = (s32[], s32[], s32[]) parameter(0)
  i = s32[] get-tuple-element(s), index=0
  bound = s32[] get-tuple-element(s), index=2
  ROOT go = pred[] compare(i, bound), direction={direction}
}}
"""
ENTRY = """
  start = s32[] constant({start})
  step = s32[] constant({step})
  bound = s32[] {bound}
  state = (s32[], s32[], s32[]) tuple(start, step, bound)
  loop = (s32[], s32[], s32[]) while(state), condition=test, body=body
"""


@pytest.mark.parametrize("direction", ["LT", "LE", "GT", "GE", "NE", "EQ"])
def test_counts_are_those_of_running_the_loop(direction):
    holds = getattr(operator, direction.lower())
    for start, step, bound in itertools.product([-2, 0, 7], [-3, -1, 0, 1, 2], [0, 7, 8]):
        expected = next((count for count in range(50) if not holds(start + count * step, bound)), None)
        entry = ENTRY.format(start=start, step=step, bound=f"constant({bound})")
        module = parse_module(f"{LOOP.format(direction=direction)} ENTRY main {{ {entry} }}")
        assert list(LoopFacts(module).counts.values()) == [expected], (start, step, bound)


def test_a_count_that_depends_on_data_is_asked_for(imported):
    texts = ENTRY.format(start=0, step=1, bound="parameter(1)"), LOOP.format(direction="LT")

    def counts(**options):
        graph, _ = imported(*texts, **options)
        return [part.count for each in graph.entry.walk() for part in each.subroutines]

    with pytest.warns(ParaSimWarning, match="each runs once: loop.*--trip-count"):
        assert counts() == [1, 1]
    assert counts(trip_counts={"loop": 30}) == [30, 30]
    assert counts(trip_counts={"loop": 0}) == []
