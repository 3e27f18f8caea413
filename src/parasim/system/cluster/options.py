"""The options of a GPU cluster."""

import os
from dataclasses import fields, replace
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, model_validator

from parasim import limits
from parasim.collectives.libraries.nccl.constants import Constants, fitted
from parasim.collectives.libraries.nccl.generations import GENERATIONS, Generation
from parasim.collectives.libraries.nccl.hardware import Hardware
from parasim.errors import InputError
from parasim.io.overview import Table, as_html
from parasim.io.units import non_negative, parse_rate, parse_time
from parasim.options import Count, Options, PositiveShare, Time, number, one_of, read_by, whole
from parasim.system.cluster.fabrics import FABRICS, RAIL, Fabric
from parasim.system.cluster.nodes import MESH, NODES, SWITCH, Node
from parasim.system.placement import LINEAR
from parasim.system.routing.selection import SELECTION_RULES, SPRAY
from parasim.workloads.processors import AnyProcessor

# A figure beyond these has most likely lost its unit.
_LINK_BYTES_PER_S, _LONGEST_LATENCY_S = (1e6, 1e14), 0.01


def _link_rate(value: Any) -> float:
    if not _LINK_BYTES_PER_S[0] <= (rate := parse_rate(value)) <= _LINK_BYTES_PER_S[1]:
        raise InputError(
            f"{value!r} is {rate:g} bytes a second. Give 1 MB/s to 100 TB/s, with a unit as in 400 Gb/s"
        )
    return rate


def _latency(value: Any) -> float:
    if (seconds := parse_time(value)) > _LONGEST_LATENCY_S:
        raise InputError(f"{value!r} is {seconds:g} seconds. Give 10 ms or less, with a unit as in 2us")
    return seconds


def _ratio(value: Any) -> float:
    pair = value.split(":", 1) if isinstance(value, str) and ":" in value else (value, 1)
    down, up = (non_negative("it", number(each)) for each in pair)
    if not 0 < up <= down:
        raise InputError(
            f"it is a leaf's links down for each link up: 1 or more, as in 3 or 3:1, not {value!r}"
        )
    return down / up


def _placement(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    positions = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(positions, str | list | tuple | range):
        raise InputError(f"expected a name, a file or a list of positions, not {value!r}")
    return positions if isinstance(positions, str) else list(positions)


def _written_in(unit: str) -> PlainSerializer:
    return PlainSerializer(lambda rate: f"{rate / parse_rate(f'1 {unit}'):.15g}{unit}", when_used="json")


Ratio = Annotated[
    float, read_by(_ratio), PlainSerializer(lambda ratio: int(ratio) if ratio % 1 == 0 else ratio)
]
Latency = Annotated[float, read_by(_latency)]
ScaleUpRate = Annotated[float, read_by(_link_rate), _written_in("GB/s")]
NicRate = Annotated[float, read_by(_link_rate), _written_in("Gb/s")]


class Cluster(Options):
    """Nodes of GPUs on a fabric. Rank r is GPU r % gpus_per_node of node r // gpus_per_node.

    `Cluster(node="dgx-h100", nodes=128, fabric="leaf-spine", oversubscription=3)` is a system for `simulate`.
    """

    node: Annotated[str, one_of(*NODES, what="node")] = "dgx-h100"
    """The kind of node. It gives the defaults of the next seven options."""
    processor: AnyProcessor | None = None
    """The GPU."""
    gpus_per_node: Annotated[int, whole(most=limits.MAX_GPUS_PER_DOMAIN)] | None = None
    """Each GPU runs one rank."""
    scale_up: ScaleUpRate | None = None
    """The rate of one GPU into its scale-up domain, each way."""
    scale_up_topology: Annotated[str, one_of(SWITCH, MESH)] | None = None
    """A switch, or a full mesh in which each other GPU of the node gets an equal part of that rate."""
    gpus_per_domain: Annotated[int, whole(most=limits.MAX_GPUS_PER_DOMAIN)] | None = None
    """The GPUs on one scale-up network: those of one node, or of several."""
    nics_per_node: Count | None = None
    """Fewer than the GPUs are shared. By default, a node has one for each GPU at most."""
    nic: NicRate | None = None
    """The rate of a NIC and of every link of the fabric, each way."""
    nodes: Count | None = None
    """By default, as many as the workload needs."""
    fabric: Annotated[str, one_of(*FABRICS, what="fabric")] = RAIL
    """How the NICs are wired to the switches."""
    switch_ports: Annotated[int, whole(least=2, most=limits.MAX_SWITCH_PORTS)] = 64
    """The ports of each switch of the fabric. They decide how many switches and tiers it has."""
    oversubscription: Ratio = 1.0
    """A leaf's links to NICs for each link up. In a dragonfly, for each link to another group."""
    routing: Annotated[str, one_of(*SELECTION_RULES, what="routing")] = SPRAY
    """How a message uses the paths that it may take."""
    queue_pairs: Annotated[int, whole(most=limits.MAX_QUEUE_PAIRS)] = 1
    """The flows into which `ecmp` cuts a message."""
    scale_up_latency_s: Latency = 0.5e-6
    """From a GPU to another of its domain."""
    nic_latency_s: Latency = 0.75e-6
    """Between a GPU and the wire. A message through the fabric takes it twice."""
    switch_latency_s: Latency = 0.3e-6
    """Of each switch of the fabric, with a cable."""
    nccl_launch_s: Latency | None = None
    """From a call until NCCL's kernel sends. By default, this and the next four are those fitted for the GPU."""
    nccl_hop_s: Latency | None = None
    """Of one LL hop over NVLink. LL128 and Simple keep NCCL's ratios to it."""
    nccl_nvlink_share: PositiveShare | None = None
    """The share of `scale_up` that a kernel's own copies reach."""
    nccl_nvls_share: PositiveShare | None = None
    """The same where the switch reduces and multicasts."""
    nccl_channel_rate: ScaleUpRate | None = None
    """What one of NCCL's channels can copy."""
    placement: Annotated[str | list[Any], read_by(_placement, str | list[int])] = LINEAR
    """Where the ranks run: linear, random, random-nodes, a list of positions or a file."""
    cores: Count | None = None
    """How many instructions a rank runs at once. By default, as many as the workload overlaps."""
    message_overhead_s: Time = 0.0
    """How long a send holds a core."""
    send_order: Annotated[str, one_of("program", "supersim", what="send_order")] = "program"
    """The order of a rank's sends of one instant."""

    def changed(self, /, **options: Any) -> "Cluster":
        """A copy with these options in place of its own."""
        given = self.model_fields_set & Cluster.model_fields.keys()
        return Cluster(**{name: getattr(self, name) for name in given} | options)

    @property
    def hardware(self) -> Node:
        """The node with the options in place. A value that is not given follows those that are."""
        preset = NODES[self.node]
        gpus = self.gpus_per_node or preset.gpus_per_node
        topology = self.scale_up_topology or preset.scale_up_topology
        spans_nodes = preset.gpus_per_domain > preset.gpus_per_node and topology == SWITCH
        values: dict[str, Any] = {
            "nics_per_node": min(preset.nics_per_node, gpus),
            "gpus_per_domain": preset.gpus_per_domain if spans_nodes else gpus,
        }
        if preset.scale_up_topology == topology == MESH and gpus > 1:  # each link keeps its rate
            values["scale_up"] = preset.scale_up / (preset.gpus_per_node - 1) * (gpus - 1)
        given = {field.name: getattr(self, field.name) for field in fields(Node)}
        return replace(preset, **values | {name: each for name, each in given.items() if each is not None})

    @property
    def generation(self) -> Generation:
        """A processor that NCCL does not know counts as the node's usual one."""
        return GENERATIONS.get(self.hardware.processor.name) or GENERATIONS[NODES[self.node].processor.name]

    @property
    def nccl_constants(self) -> Constants:
        """Those fitted for the generation, with the options in place."""
        given = {name: getattr(self, f"nccl_{name}") for name in Constants._fields}
        return fitted()[self.generation.name]._replace(
            **{name: value for name, value in given.items() if value is not None}
        )

    def as_nccl_finds_it(self) -> Hardware:
        node = self.hardware
        servers = range(node.gpus_per_domain // node.gpus_per_node)
        return Hardware(
            self.generation,
            self.nccl_constants,
            node.gpus_per_domain,
            nic_of_gpu=tuple(
                each * node.rails + rail for each in servers for rail in node.rail_of_gpu.tolist()
            ),
            scale_up=node.scale_up,
            nic=node.nic * node.nics_per_rail,
            memory=node.processor.memory_gib_per_s * 2**30,
            is_mesh=node.scale_up_topology == MESH,
        )

    @property
    def scale_out(self) -> Fabric:
        return FABRICS[self.fabric](self.hardware, self.switch_ports, self.oversubscription)

    def _repr_html_(self) -> str:
        """From the options alone: without `nodes` it has no links to count."""
        node = self.hardware
        gpus = f"{self.nodes:,}, with {self.nodes * node.gpus_per_node:,} GPUs" if self.nodes else ""
        about = {
            "nodes": gpus or "as many as the workload needs",
            "a node": f"{node.gpus_per_node} × {node.processor.name}, "
            f"{node.nics_per_node} × {node.nic * 8 / 1e9:g} Gb/s NIC",
            "scale-up": f"{node.gpus_per_domain} GPUs on a {node.scale_up_topology}, "
            f"{node.scale_up / 1e9:.4g} GB/s each",
            "fabric": f"{self.fabric}, {self.oversubscription:g}:1, of switches with {self.switch_ports} ports",
            "routing": self.routing,
        }
        return as_html(f"Cluster {self.label()}", [Table((), [*about.items()])])

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        node = self.hardware
        gpus = node.gpus_per_node
        if node.nics_per_node > gpus and node.nics_per_node % gpus:
            raise InputError(
                f"{gpus} GPUs cannot each have equally many of {node.nics_per_node} NICs. "
                f"nics_per_node={_multiples_around(node.nics_per_node, gpus)} would fit"
            )
        if node.gpus_per_domain % gpus:
            raise InputError(
                f"a domain of {node.gpus_per_domain} GPUs is no whole number of nodes of {gpus}. "
                f"gpus_per_domain={_multiples_around(node.gpus_per_domain, gpus)} would fit"
            )
        is_mesh = node.scale_up_topology == MESH
        if is_mesh and node.gpus_per_domain > gpus:
            raise InputError(
                f"a mesh joins the GPUs of one node. gpus_per_domain={gpus} or scale_up_topology=switch would fit"
            )
        limits.check_limit(
            "ports of a GPU", node.nics_per_rail + (gpus - 1 if is_mesh else 1), limits.MAX_PORTS
        )
        if (nodes := self.nodes or 1) * gpus > limits.MAX_RANKS:
            raise InputError(
                f"{nodes:,} nodes have more GPUs than ParaSim's limit of {limits.MAX_RANKS:,}. "
                f"nodes={limits.MAX_RANKS // gpus} would fit"
            )
        self.scale_out.check_holds(nodes)
        return self


def _multiples_around(count: int, unit: int) -> str:
    below = count // unit * unit
    return " or ".join(str(each) for each in (below, below + unit) if each)
