"""All that a run can ask for and that some engine lacks.

A new setting gets a feature here. Every engine then refuses it, until its record says that it has it.
"""

from enum import Enum


class Feature(Enum):
    """Each value names the feature in a message."""

    TIMELINE = "a timeline"
    IN_NETWORK = "switches that reduce"
    JOBS = "a network that jobs share"
    PLACEMENT = "a placement of ranks"
    CORES = "several cores a rank"
    MESSAGE_OVERHEAD = "an overhead for each message"
    PROTOCOL = "a library's protocol on the links"
    PROGRAM_ORDER = "sends in the program's order"
    TUNED_NETWORK = "a model of the network"
    OTHER_SYSTEMS = "SuperSim's other topologies and applications"
    CUSTOM_TOPOLOGY = "custom topologies"
    UNEQUAL_RANK_LINKS = "a speed for each link"
    OTHER_ROUTERS = "SuperSim's other routers and routing"
    PIPELINED_ROUTER = "a model of the router's pipeline"
    FINITE_QUEUES = "finite output queues"
    ADAPTIVE_INJECTION = "adaptive injection"
    ADAPTIVE_ROUTING = "adaptive routing"
    ROUTING_BY_PORT = "routing by port on a torus"
    SLOW_ROUTING = "routing that holds up an input queue"
    BACK_PRESSURE = "back pressure"
    FIXED_PORT = "one port of an interface for a whole message"
    HASHED_FLOWS = "a path for each flow"
    SYNTHETIC_TRAFFIC = "sources of synthetic traffic"
    SPLIT_FLOWS = "flows that are split by free capacity"
    LINK_FAULTS = "slow or dead links"
    SLOW_RANKS = "slow ranks"
    JITTER = "a jitter of computation"
    TIMED_FAULTS = "faults that begin or end during the run"


# Of a network in which queues never push back, and routing is blind to load.
OPEN_NETWORK = frozenset(
    {
        *(Feature.TIMELINE, Feature.IN_NETWORK, Feature.PLACEMENT, Feature.CORES, Feature.MESSAGE_OVERHEAD),
        *(Feature.PROGRAM_ORDER, Feature.TUNED_NETWORK, Feature.CUSTOM_TOPOLOGY, Feature.UNEQUAL_RANK_LINKS),
        *(Feature.PROTOCOL, Feature.LINK_FAULTS, Feature.SLOW_RANKS, Feature.JITTER, Feature.JOBS),
    }
)
WHOLE_ROUTER = frozenset(
    {
        *(Feature.FINITE_QUEUES, Feature.ADAPTIVE_INJECTION, Feature.ADAPTIVE_ROUTING),
        *(Feature.ROUTING_BY_PORT, Feature.SLOW_ROUTING, Feature.BACK_PRESSURE, Feature.FIXED_PORT),
        Feature.PIPELINED_ROUTER,
    }
)
