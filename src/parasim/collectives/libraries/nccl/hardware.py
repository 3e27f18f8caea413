"""What NCCL finds in a cluster's nodes."""

from typing import NamedTuple

from parasim.collectives.libraries.nccl.constants import Constants
from parasim.collectives.libraries.nccl.generations import Generation


class Hardware(NamedTuple):
    """Rates are in bytes a second, each way."""

    generation: Generation
    constants: Constants
    gpus_per_domain: int
    nic_of_gpu: tuple[int, ...]  # by the GPU's place in its domain. The NICs of one GPU count as one
    scale_up: float
    nic: float
    memory: float
    is_mesh: bool

    def scale_up_to(self, peers: int) -> float:
        """From a GPU to so many of its domain together. On a mesh each has a link of its own."""
        return self.scale_up * (peers / (self.gpus_per_domain - 1) if self.is_mesh and peers else 1)
