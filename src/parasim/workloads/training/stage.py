"""One step of one stage of the pipeline."""

from parasim import limits
from parasim.workloads.training.actions import Action, Await, Communicate, merged, repeated
from parasim.workloads.training.contention import with_contention
from parasim.workloads.training.parallel.data import DataParallel
from parasim.workloads.training.parallel.mesh import ENDS, NEXT, PREVIOUS, SHARDS, TENSOR
from parasim.workloads.training.parallel.pipeline import COMPUTE, RECEIVE, SEND, Event, Run
from parasim.workloads.training.passes import Passes
from parasim.workloads.training.step import Step


class Stage:
    def __init__(self, index: int, step: Step) -> None:
        self.index, self.step, self.mesh = index, step, step.mesh
        self.chunks, self.passes = step.chunks_of(index), Passes(step)
        self.layers = [layer for chunk in self.chunks for layer in chunk]
        self.data = DataParallel(self.passes, self.layers)
        self._known: dict[Event, list[Action]] = {}

    def actions(self) -> list[Action]:
        passes = [
            action
            for times, events in self._runs()
            for action in repeated("microbatches", times, merged(self._actions_of(events)))
        ]
        ending = [*self.data.after_passes(), Await(), *self._tied_sum(), self._update()]
        return merged([*self.data.before_passes(), *passes, *ending, *self.data.after_update()])

    def _runs(self) -> list[Run]:
        step, count = self.step, self.step.microbatches
        if not step.is_written_out:
            if not step.schedule.is_gpipe:
                # A microbatch for each stage stays outside the loop, with a receive, work and a send each way.
                filling = self.mesh.stages * len(self.chunks) * min(count, self.mesh.stages)
                limits.check_limit("instructions", 6 * filling, limits.MAX_INSTRUCTIONS, at_least=True)
            return step.schedule.in_loops(self.index)
        if self.mesh.stages == 1:
            forward, backward = Event(COMPUTE, True, 0), Event(COMPUTE, False, 0)
            return [Run(count - 1, [forward, backward]), Run(1, [forward, backward._replace(is_outer=True)])]
        one = [Event(action, way, 0) for way in (True, False) for action in (RECEIVE, COMPUTE, SEND)]
        instructions = count * len(self._actions_of(one)) * self.mesh.ranks
        limits.check_limit("instructions", instructions, limits.MAX_INSTRUCTIONS)
        return step.schedule.written_out(self.index)

    def _actions_of(self, events: list[Event]) -> list[Action]:
        for event in set(events) - self._known.keys():
            self._known[event] = merged(
                self._pass(event) if event.action == COMPUTE else self._message(event)
            )
        return [action for event in events for action in self._known[event]]

    def _pass(self, event: Event) -> list[Action]:
        through = self.data.forward if event.is_forward else self.data.backward
        return with_contention(through(self.chunks[event.chunk], event.is_outer), self.step)

    def _message(self, event: Event) -> list[Action]:
        is_next = (event.action == SEND) == event.is_forward
        before_cut = event.chunk * self.mesh.stages + self.index - (not is_next)
        if not 0 <= before_cut < len(self.step.chunks) - 1:
            return []
        options, layer = self.step.options, self.step.chunks[before_cut][-1]
        elements = layer.output * options.batch
        ways = self.mesh.size(TENSOR) if options.scatter_gather and not options.sequence_parallel else 1
        message = Communicate(
            f"{event.action} {'activations' if event.is_forward else 'gradients'}",
            event.action,
            NEXT if is_next else PREVIOUS,
            elements * self.step.element_bytes / ways,
            # Between two interleaved stages, activations and gradients go both ways.
            tag=int(len(self.chunks) > 1 and not event.is_forward),
        )
        if event.action == SEND or ways == 1:
            return [message]
        name = f"{'forward' if event.is_forward else 'backward'} {layer.name} tokens"
        return [message, *self.passes.collective(name, "all-gather", TENSOR, elements)]

    def _tied_sum(self) -> list[Action]:
        if self.mesh.stages == 1 or self.index not in (0, self.mesh.stages - 1):
            return []
        tied = sum(sum(op.weights) for op in self.step.chunks[-1][-1].ops if op.is_tied)
        return self.passes.collective("tied embedding", "all-reduce", ENDS, tied / self.mesh.size(SHARDS))

    def _update(self) -> Action:
        step = self.step
        upkeep = step.upkeep_bytes * step.parameters(self.layers) if step.zero < 2 else 0
        return self.passes.traffic("update", step.sharded(self.layers, step.update_bytes) + upkeep)
