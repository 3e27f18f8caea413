"""Nodes of Chakra traces, written briefly."""

import parasim
from parasim.workloads.importers.chakra.records import Node, NodeType


def work(number, micros, *after, **attributes):
    return Node(number, "work", NodeType.COMPUTE, list(after), attributes, micros)


def all_reduce(number, *after, **attributes):
    attributes = {"comm_type": 0, "comm_size": 1000} | attributes
    return Node(
        number,
        "sum",
        NodeType.COLLECTIVE,
        list(after),
        {k: v for k, v in attributes.items() if v is not None},
    )


def message(number, kind, size, *after, **attributes):
    return Node(number, "message", kind, list(after), {"comm_size": size} | attributes)


def finish_us(graphs, **settings):
    return parasim.simulate(graphs, "singlerouter", engine="flow", **settings).finish_s.max() * 1e6
