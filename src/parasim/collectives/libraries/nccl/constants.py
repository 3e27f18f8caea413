"""The constants that NCCL's source does not give. scripts/fit_nccl.py fits them to measured curves."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

FILE, VERSION = Path(__file__).with_name("constants.json"), 1


class Constants(NamedTuple):
    """Each is an option of a cluster, with `nccl_` before its name."""

    launch_s: float  # from the call until the kernel sends
    hop_s: float  # of one LL hop over NVLink. LL128 and Simple keep NCCL's ratios to it
    nvlink_share: float  # of the rate of a GPU's links, that a kernel's own copies reach
    nvls_share: float  # the same where the switch reduces and multicasts
    channel_rate: float  # the bytes a second that one thread block copies


@cache
def fitted() -> dict[str, Constants]:
    """By the name of a generation."""
    stored = json.loads(FILE.read_text(encoding="utf-8"))
    return {name: Constants(**values) for name, values in stored["generations"].items()}
