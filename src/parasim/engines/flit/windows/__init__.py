"""The fast kernel, for networks in which nothing pushes back, such as the paper's."""

from parasim.engines.flit.windows.network import WindowNetwork
from parasim.engines.flit.windows.state import can_simulate

__all__ = ["WindowNetwork", "can_simulate"]
