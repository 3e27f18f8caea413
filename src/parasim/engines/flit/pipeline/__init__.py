"""The pipeline kernel: flit by flit through a router that is put together from parts. See docs/routers.md."""

from parasim.engines.flit.pipeline.network import PipelineNetwork

__all__ = ["PipelineNetwork"]
