"""SuperSim's rate log and message log."""

from collections import Counter
from collections.abc import Iterator

from parasim.engines.blast.measuring import Measurement
from parasim.workloads.blast.model import Blast, Workload

_REQUEST, _RESPONSE = 0xFA, 0x82  # SuperSim's opcodes


def rate_log(measured: Measurement) -> Iterator[str]:
    yield "id,name,injection,delivered,ejection\n"
    for terminal, rates in enumerate(measured.terminal_rates.T):
        yield "{0},BlastTerminal_{0},{1:.6f},{2:.6f},{3:.6f}\n".format(terminal, *rates)


def message_log(workload: Workload, measured: Measurement, flit_time: int) -> Iterator[str]:
    """Hops are not counted, so both counts are 0. A packet's flits are listed `flit_time` apart, up to its tail."""
    for blast, own in zip(workload.applications, measured.applications, strict=True):
        if own.packets:
            yield from _transactions(blast, own, flit_time)


def _transactions(blast: Blast, measured: Measurement, flit_time: int) -> Iterator[str]:
    begun: Counter[int] = Counter()
    sent: Counter[int] = Counter()
    kinds = [(blast.protocol_class, _REQUEST)] * blast.transaction_size
    if blast.responses:
        kinds += [(blast.responses.protocol_class, _RESPONSE)] * blast.transaction_size
    for messages, packets in measured.logged:
        columns = (messages.source, messages.destination, messages.flits, messages.created, messages.arrived)
        for *transaction, tails in zip(*(each.tolist() for each in (*columns, packets)), strict=True):
            sources, _, _, creations, arrivals = transaction
            number = blast.number << 56 | sources[0] << 32 | begun[sources[0]]
            begun[sources[0]] += 1
            yield f"+T,{number},{creations[0]}\n"
            for source, target, flits, created, arrived, own, (protocol_class, opcode) in zip(
                *transaction, tails, kinds, strict=True
            ):
                yield f"+M,{sent[source]},{source},{target},{number},{protocol_class},0,{opcode}\n"
                sent[source] += 1
                yield from _packets(own if own[0][1] else [(arrived, flits)], flits, created, flit_time)
                yield "-M\n"
            yield f"-T,{number},{max(arrivals)}\n"


def _packets(tails: list[tuple[int, int]], flits_left: int, created: int, flit_time: int) -> Iterator[str]:
    for number, (tail, flits) in enumerate(tails):
        lines = (f"   F,{each},{created},{tail - (flits - 1 - each) * flit_time}\n" for each in range(flits))
        yield f" +P,{number},0\n{''.join(lines)} -P\n"
        if not (flits_left := flits_left - flits):
            return
