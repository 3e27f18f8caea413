# Written by `python -m parasim.study.config.schema`, from the generators' models.
import collections.abc, parasim.graph.ir, parasim.graph.rank_graphs
from typing import Any
from parasim.workloads import processors as processors
from parasim.workloads.training.models import model as model
from parasim.workloads.jobs import together as together

def allreduce(
    ranks: int | str,
    size: float | str,
    delay_s: float | str = 1e-06,
    reduction_s: float | str = 0.0,
    loops: int | str = 1,
    overlap: bool = False,
    *,
    reduction_gib_per_s: float | str | None = None,
    element_bytes: int | str = 4) -> parasim.graph.ir.Graph:
    """ParaGraph's benchmark: a loop of computation and an all-reduce.

    It gives a graph for `simulate`.

    - `ranks`: All of them take part.
    - `size`: Bytes of the full vector: 4096, 1e6, 10kB, 1MiB.
    - `delay_s`: The time of the computation before each all-reduce.
    - `reduction_s`: The time to combine two full vectors.
    - `loops`: How often both run.
    - `overlap`: Whether the all-reduce runs beside the computation.
    - `reduction_gib_per_s`: Adds the vector's size over this rate to that time.
    - `element_bytes`: Bytes of one element. It only sets the reduction's operation count."""

def collective(
    opcode: str,
    groups: collections.abc.Iterable[collections.abc.Iterable[int] | str] | str | None = None,
    size: Any = 0,
    reduction_s: float | str = 0.0,
    *,
    reduction_gib_per_s: float | str | None = None,
    ranks: int | str | None = None,
    group_size: int | str | None = None) -> parasim.graph.ir.Graph:
    """One collective, run by each of its groups at once.

    A root is its group's first member. The time of a reduction counts only for a collective that reduces.
    In Python, an all-to-all's size may be a matrix: the bytes that each member (a row) sends to each (a column).

    It gives a graph for `simulate`.

    - `opcode`: A collective such as all-gather.
    - `groups`: The ranks of each group, such as 0,2,4-7.
    - `size`: Bytes of the full vector, also for all-gather and reduce-scatter.
    - `reduction_s`: The time to combine two full vectors.
    - `reduction_gib_per_s`: Adds the vector's size over this rate to that time.
    - `ranks`: Run it over this many ranks, in place of listing groups.
    - `group_size`: Run it in groups of this many consecutive ranks, not over all of them."""

def stencil(
    grid: collections.abc.Sequence[int] | int | str | None = None,
    iterations: int | str = 1,
    compute_s: float | str = 1e-06,
    face_size: float | str = 800,
    edge_size: float | str = 80,
    corner_size: float | str = 8,
    allreduce_size: float | str = 8,
    reduction_s: float | str = 0.0,
    condition_s: float | str = 0.0,
    *,
    model: str = 'paragraph',
    ranks: int | str | None = None) -> parasim.graph.ir.Graph:
    """A 27-point stencil: iterations of computation, a halo exchange and an all-reduce.

    The rank at (x, y, z) is x + X·y + X·Y·z. The grid does not wrap round.

    It gives a graph for `simulate`.

    - `grid`: The ranks along one to three axes, such as 4x4x2.
    - `iterations`: How often it all runs.
    - `compute_s`: The time of the computation in each iteration.
    - `face_size`: Bytes to each neighbour across a face.
    - `edge_size`: Bytes to each neighbour across an edge.
    - `corner_size`: Bytes to each neighbour across a corner.
    - `allreduce_size`: Bytes of the all-reduce that ends an iteration.
    - `reduction_s`: The time to combine two full vectors.
    - `condition_s`: The time to test the loop's condition.
    - `model`: `native` is SuperSim's application: sends in random order, then a dissemination without reduction.
    - `ranks`: In place of a grid: so many ranks, as near a cube as they allow."""

def transfers(
    traffic: Any,
    ranks: int | str | None = None,
    *,
    size: float | str | None = None,
    seed: int | str | None = None,
    distance: int | str | None = None,
    senders: int | str | None = None) -> parasim.graph.rank_graphs.RankGraphs:
    """Bare messages, with no library's protocol: a pattern, or a list of source, target, size and start.

    A rank ends at its last arrival, or when it starts its last message if that is later.

    It gives a graph for `simulate`.

    - `traffic`: permutation, shift, incast, or a CSV file. In Python also a list of (source, target, size, start_s).
    - `ranks`: A pattern needs it. For a list it defaults to the highest rank named, plus one.
    - `size`: Bytes of each message of a pattern.
    - `seed`: Draws the permutation. By default 1.
    - `distance`: In a shift, rank r sends to rank r + distance, round the end. By default 1.
    - `senders`: In an incast, the last so many ranks send to rank 0. By default all others."""

def traffic(
    pattern: str,
    load: float | str,
    *,
    message_flits: int | str | None = None,
    group_size: int | str | None = None,
    warm_up_cycles: int | str | None = None,
    measured_cycles: int | str | None = None,
    ranks: int | str = 1) -> parasim.graph.ir.Graph:
    """Synthetic traffic: every rank of the system sends at a steady rate, and latency and throughput are measured.

    It gives a graph for `simulate`.

    - `pattern`: uniform, tornado, group_attack, bit_complement or random_exchange.
    - `load`: What each rank sends, as a share of the speed of its links.
    - `message_flits`: The length of a message. By default one packet of the system.
    - `group_size`: The ranks in a group of group_attack. By default those of a dragonfly's group, or else of one switch.
    - `warm_up_cycles`: How long it runs before it is measured. By default 2,000, or more on a large network or at a low load.
    - `measured_cycles`: How long it is measured. By default 2.5 times the default warm-up.
    - `ranks`: Only sizes a family of systems, such as torus-c2b4."""

def train(
    model: Any,
    ranks: int | str,
    processor: Any = 'A100',
    *,
    layers: int | str | None = None,
    hidden: int | str | None = None,
    heads: int | str | None = None,
    kv_heads: int | str | None = None,
    feed_forward: int | str | None = None,
    sequence: int | str | None = None,
    vocabulary: int | str | None = None,
    head_dim: int | str | None = None,
    gated: bool | None = None,
    tied: bool | None = None,
    causal: bool | None = None,
    fused_attention: bool | None = None,
    experts: int | str | None = None,
    top_k: int | str | None = None,
    expert_feed_forward: int | str | None = None,
    shared_experts: int | str | None = None,
    dense_layers: int | str | None = None,
    image: int | str | None = None,
    classes: int | str | None = None,
    batch: int | str = 1,
    microbatches: int | str | None = None,
    global_batch: int | str | None = None,
    tensor_parallel: int | str = 1,
    sequence_parallel: bool = False,
    tensor_overlap: bool = False,
    context_parallel: int | str = 1,
    expert_parallel: int | str = 1,
    expert_tensor_parallel: int | str | None = None,
    expert_skew: float | str = 1.0,
    pipeline_parallel: int | str = 1,
    virtual_stages: int | str = 1,
    scatter_gather: bool = False,
    zero: int | str | None = None,
    shards: int | str | None = None,
    schedule: str = '1f1b',
    recompute: bool | str = False,
    overlap: bool = True,
    fusion_threshold: float | str = 134217728,
    fusion_cycle_s: float | str = 0.001,
    precision: str | None = None,
    element_bytes: float | str | None = None,
    gradient_bytes: float | str = 4.0,
    efficiency: float | str | None = None,
    steps: int | str | None = None,
    samples: int | str | None = None,
    file_count: int | str | None = None,
    file_size: float | str | None = None,
    read_rate: float | str | None = None,
    sharding: str | None = None,
    epochs: int | str | None = None) -> parasim.graph.ir.Graph | parasim.graph.rank_graphs.RankGraphs:
    """Steps of training a model: one graph if all ranks do the same, and else a graph a rank.

    The ranks make as many data-parallel replicas as they can. docs/training.md describes the options.

    It gives a graph for `simulate`.

    - `model`: One of gpt2-small, gpt2-medium, gpt2-large, gpt2-xl, megatron-8.3b, gpt3-175b, llama2-7b, llama2-70b, llama3-8b, llama3-70b, llama3-405b, mixtral-8x7b, mixtral-8x22b, qwen3-235b, deepseek-v3, resnet50, transformer, or the path of a Hugging Face config.json. In Python also what `parasim.workloads.model` gives.
    - `ranks`: Of all replicas together.
    - `processor`: TPUv2, TPUv3, V100, A100, A100-40GB, A100-80GB, H100, H200, B200, GB200, MI300X, TPUv4, TPUv5e, TPUv5p, TPUv6e, or TFLOPS,GIB_PER_S.
    - `layers`: A Transformer's blocks.
    - `hidden`: The width of its hidden state.
    - `heads`: Its attention heads.
    - `kv_heads`: Its heads for keys and values, if fewer.
    - `feed_forward`: The width of its feed-forward network.
    - `sequence`: Its tokens in a sample.
    - `vocabulary`: The size of its vocabulary.
    - `head_dim`: The width of an attention head, if not hidden / heads.
    - `gated`: Its feed-forward networks have a gate. A gated transformer of your own is like Llama.
    - `tied`: Its head has the embedding's weights.
    - `causal`: A token attends only to those before it.
    - `fused_attention`: Attention is one kernel that keeps its scores out of memory. Default: true.
    - `experts`: The experts of a block.
    - `top_k`: Those that a token goes to.
    - `expert_feed_forward`: The width of an expert, if not feed_forward.
    - `shared_experts`: Further experts that every token goes to.
    - `dense_layers`: The first blocks, which have no experts.
    - `image`: The side of ResNet's images, in pixels.
    - `classes`: ResNet's classes.
    - `batch`: Samples in one microbatch of one replica.
    - `microbatches`: Microbatches in a step. Default: 1, or what global_batch needs.
    - `global_batch`: Samples in a step, over all replicas.
    - `tensor_parallel`: Ranks that share each layer.
    - `sequence_parallel`: Those ranks also split the tokens between a block's branches.
    - `tensor_overlap`: Their collectives run beside the matrix products.
    - `context_parallel`: Ranks that share each sequence.
    - `expert_parallel`: Ranks that a block's experts are dealt out to.
    - `expert_tensor_parallel`: Ranks that share each expert. Default: as much of tensor_parallel as the ranks allow.
    - `expert_skew`: The tokens that the busiest rank's experts get, over the mean.
    - `pipeline_parallel`: Stages of the pipeline.
    - `virtual_stages`: Chunks of the model in each stage, which 1F1B interleaves.
    - `scatter_gather`: Tensor-parallel ranks each send a part to the next stage, which gathers them.
    - `zero`: Replicas shard the optimizer's state (1), also the gradients (2), also the weights (3).
    - `shards`: Replicas that share one copy of the weights, or all. Default: 1, or all with zero 3.
    - `schedule`: The pipeline's order.
    - `recompute`: Run each block's forward pass again for its backward pass: all of it, or (selective) its cheap parts.
    - `overlap`: Exchange weights and gradients beside the computation.
    - `fusion_threshold`: Most bytes to fuse; 0 fuses nothing.
    - `fusion_cycle_s`: The time between looks for ready gradients.
    - `precision`: Of the blocks' matrix products. Default: 16 bits.
    - `element_bytes`: Bytes of a weight, a gradient or an activation. Default: 2.
    - `gradient_bytes`: Bytes of memory in which a gradient accumulates.
    - `efficiency`: The share of its peak rates that the processor reaches. Default: by its kernels if known, or else 1.
    - `steps`: Steps to run. Default: 1, or all of the data set's.
    - `samples`: Samples in the data set.
    - `file_count`: Equal files that hold them.
    - `file_size`: Bytes of one file.
    - `read_rate`: Bytes that a rank reads in a second.
    - `sharding`: Which samples a replica takes. Default: strided.
    - `epochs`: Passes over the data set. Default: 1."""
