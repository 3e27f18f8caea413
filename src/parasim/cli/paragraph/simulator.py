"""`parasim simulator`."""

import math

import click

from parasim.cli.paragraph import flags
from parasim.cli.quantities import GIBIT_PER_S
from parasim.engines.analytic.run import run_at_bandwidth
from parasim.engines.engine import RunOptions
from parasim.engines.runtime.instruction_log import write_log
from parasim.errors import InputError, located, warn
from parasim.graph.io import read_graph
from parasim.translation.config import Translation
from parasim.translation.lower import lower

_BYTES_A_GBIT = 2**30 / 8  # binary, as in ParaGraph
_TFLOPS, _MEM_GIBPS = 125.0, 900.0


@click.command(cls=flags.AbseilCommand)
@flags.input_graph
@click.option("--log_file", metavar="FILE", help="Log each instruction to this CSV file.")
@flags.switch("skip_zeros", True, "Leave instructions that take no time out of the log.")
@click.option(
    "--estimate_net_gbit",
    type=GIBIT_PER_S,
    default=656.0,
    help="Bandwidth each way, in units of 2^30 bits a second.",
)
@click.option("--estimate_tflops", default=_TFLOPS, help="Only printed.")
@click.option("--estimate_mem_gibps", default=_MEM_GIBPS, help="Only printed.")
def command(
    input_graph: str,
    log_file: str | None,
    skip_zeros: bool,
    estimate_net_gbit: float,
    estimate_tflops: float,
    estimate_mem_gibps: float,
) -> None:
    """Run the translated graph of one rank, without its peers, on the analytic engine."""
    if not 0 < estimate_net_gbit < math.inf:
        raise InputError(f"--estimate_net_gbit must be a finite number above 0, not {estimate_net_gbit:g}")
    if (estimate_tflops, estimate_mem_gibps) != (_TFLOPS, _MEM_GIBPS):
        warn("--estimate_tflops and --estimate_mem_gibps change nothing: a computation takes its `seconds`")
    graph = read_graph(input_graph)
    with located(input_graph):
        if graph.is_composite:
            raise InputError("this graph is for all ranks. Translate it first, or use `parasim simulate`")
        program = lower(graph, Translation().with_defaults(None))
    options = RunOptions(progress=True, trace=bool(log_file))
    result = run_at_bandwidth(program, estimate_net_gbit * _BYTES_A_GBIT, options, "", has_peers=False)
    if log_file and result.trace:
        write_log(result.trace, log_file, skip_zeros)
    # Scripts match these lines, so they keep ParaGraph's spelling.
    click.echo(
        "Simulation parameters:\n"
        f"\tFlops: {estimate_tflops:g} TFLOPs\n"
        f"\tMem BW: {estimate_mem_gibps:g} GiB/s\n"
        f"\tNet BW: {estimate_net_gbit:g} gbps\n"
        "Starting simlator with simulation starting time 0.0s.\n"
        f"Exiting simlator. Simulation is finished at simulation time {result.finish_s[-1]:g}"
    )
