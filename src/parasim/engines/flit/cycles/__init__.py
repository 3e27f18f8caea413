"""The general kernel: the whole output-queued router, with packets, credits and finite queues."""

from parasim.engines.flit.cycles.network import CycleNetwork

__all__ = ["CycleNetwork"]
