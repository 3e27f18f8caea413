"""Finding VCs that wait for each other in a circle, also while other traffic still flows."""

import numpy as np

from parasim.engines.fabric.clocked import ClockedSystem
from parasim.engines.flit.deadlock import circle, describe_circle
from parasim.engines.flit.pipeline.queues import NONE
from parasim.engines.flit.pipeline.state import State
from parasim.errors import DeadlockError

_INPUT, _OUTPUT = 0, 1
_SLOTS = ("routing", "routed", "allocating", "allocated", "switching")
_Part = tuple[int, int]  # a side of a lane, and the lane
_LEAST_WORK = 2_000_000  # of the kernel between two looks
_WORK_PER_LANE = 2000  # a look at a lane takes as long as about 50 of the kernel's steps


class Watch:
    """A part is stuck if it has not moved between two looks, and all that could free it are stuck too."""

    def __init__(self, system: ClockedSystem, state: State) -> None:
        self.system, self.state = system, state
        self.time = self.work = 0
        self.moves = np.full((2, len(state.inputs)), -1)

    def check(self, is_stuck: bool) -> None:
        """`is_stuck` says that nothing moves any more."""
        state, shared = self.state, self.state.shared[0]
        is_due = shared.work - self.work > _LEAST_WORK + _WORK_PER_LANE * len(state.inputs)
        if not (is_stuck or (is_due and shared.now - self.time > shared.settling)):
            return
        inputs, outputs = state.inputs, state.outputs
        slots = np.sum([inputs[name] for name in _SLOTS], axis=0, dtype=np.int64)
        moves = np.array([inputs.taken << 33 | slots, outputs.sent])
        has_packet = (slots > 0) | (inputs.flits > 0) | (inputs.left > 0)
        is_in_use = np.array(
            [has_packet, (outputs.asking > 0) | (state.output_queues.left > 0) | (outputs.holder != NONE)]
        )
        parts = np.argwhere(is_in_use & ((moves == self.moves) | is_stuck)).tolist()
        self.time, self.work, self.moves = int(shared.now), int(shared.work), moves
        (asked,) = np.nonzero((state.output_queues if shared.has_output_side else outputs).asking)
        switching_to = dict(zip(outputs.holder[asked].tolist(), asked.tolist(), strict=True))
        waits = _without_hope({(side, lane): self._awaited(side, lane, switching_to) for side, lane in parts})
        if waits or is_stuck:
            raise DeadlockError(self._describe(circle(waits)))

    def _awaited(self, side: int, lane: int, switching_to: dict[int, int]) -> list[_Part]:
        """Any one of these can free the part. None means that it is not held up."""
        state, vcs = self.state, self.system.router.vcs
        queue, output = state.inputs[lane], state.outputs[lane]
        if side == _OUTPUT:
            port = state.ports[output.port]
            if not output.asking:
                return [(_INPUT, int(output.holder))] if output.holder != NONE else []
            if output.credits < output.needs:
                return [(_INPUT, lane)]
            is_locked_out = port.lock not in (0, output.bit) and not port.unlocks_when_idle
            return [(_OUTPUT, lane - lane % vcs + int(port.lock).bit_length() - 1)] if is_locked_out else []
        if queue.switching:
            return [(_OUTPUT, switching_to[lane])]
        if queue.routing and not state.shared[0].has_input_side:
            return [(_OUTPUT, int(queue.target))]
        if queue.allocating:
            wanted = state.wanted[2 * lane + queue.side]
            return [(_OUTPUT, target) for target in wanted[1 : 1 + wanted[0]].tolist()]
        if queue.routing or queue.routed or queue.allocated:
            return []
        return [(_OUTPUT, lane)]  # the rest of its packet

    def _describe(self, parts: list[_Part]) -> str:
        state, lanes = self.state, list(dict.fromkeys(lane for _, lane in parts))
        lines = describe_circle(self.system, int(state.shared[0].now), lanes)
        if state.shared[0].has_input_side and not state.shared[0].waits_for_switch:
            lines.append("Without vca_swa_wait, a head can hold a VC while the packet before it is stuck")
        if (state.ports.locks & ~state.ports.unlocks_when_idle & ~state.ports.needs_whole_packet).any():
            lines.append(
                "With packet_lock but neither idle_unlock nor full_packet, a stuck packet holds its port"
            )
        return "\n".join(lines)


def _without_hope(waits: dict[_Part, list[_Part]]) -> dict[_Part, list[_Part]]:
    waiters: dict[_Part, list[_Part]] = {}
    for part, awaited in waits.items():
        for other in awaited:
            waiters.setdefault(other, []).append(part)
    free = [*(waiters.keys() - waits.keys()), *(part for part, awaited in waits.items() if not awaited)]
    while free:
        waits.pop(part := free.pop(), None)
        free += waiters.pop(part, [])
    return waits
