"""The forms in which HLO writes groups and pairs of devices."""

import math
import re
from functools import lru_cache
from itertools import pairwise

import numpy as np

from parasim import limits
from parasim.errors import InputError
from parasim.graph.ir import Group
from parasim.workloads.importers.hlo.syntax import excerpt, integers

_EXPLICIT = re.compile(r"\{\s*(?:\{[\d,\s]*\}\s*,?\s*)*+\}")
_IOTA = re.compile(r"\[([\d,\s]+)\](?:T\(([\d,\s]+)\))?")
_MESH = re.compile(r"mesh\[([^\]]*)\](?:\s*,\s*device_ids=\((.*)\))?\s*\{(.*)\}", re.DOTALL)
_ONE_DEVICE = re.compile(r"maximal_mesh\[\s*device_id=(\d+)\s*\]\s*\{\s*\}")
_AXIS_NAME = r"""('[^']*'|"[^"]*"|[^'",=:\s]+)"""
_MESH_AXIS = re.compile(rf"{_AXIS_NAME}\s*=\s*(\d+)")
_AXIS_REFERENCE = re.compile(rf"{_AXIS_NAME}(?::\((\d+)\)(\d+))?")


@lru_cache(maxsize=256)
def parse_groups(text: str) -> tuple[Group, ...]:
    """The groups, or pairs, that the text stands for. None at all means one group of every device."""
    if lone := _ONE_DEVICE.fullmatch(text):
        return parse_groups(f"{{{{{lone[1]}}}}}")
    if _EXPLICIT.fullmatch(text):
        groups = [integers(group) for group in re.findall(r"\{([^{}]*\d[^{}]*)\}", text)]
        limits.check_limit("devices", max(map(max, groups), default=0) + 1, limits.MAX_RANKS)
        return tuple(map(tuple, groups))
    try:
        table = _mesh_groups(*mesh.groups()) if (mesh := _MESH.fullmatch(text)) else _iota_groups(text)
    except InputError:
        raise
    except (ValueError, LookupError, ArithmeticError):
        raise InputError(
            f"{excerpt(text)} are not groups of devices. The forms are {{{{0,1}},{{2,3}}}}, [2,2]<=[4] "
            "and mesh['a'=2,'b'=2] {'b'}"
        ) from None
    return tuple(map(tuple, table.tolist()))


def _iota_groups(text: str) -> np.ndarray:
    table, ids = text.split("<=")
    group_count, group_size = integers(table)
    return _iota(ids).reshape(group_count, group_size)


def _iota(text: str) -> np.ndarray:
    """`[2,4]T(1,0)`: count through an array of those dimensions, and transpose it."""
    iota = _IOTA.fullmatch(text)
    if not iota:
        raise ValueError(text)
    ids = _counting(integers(iota[1]))
    return ids.transpose(integers(iota[2])) if iota[2] else ids


def _counting(dims: list[int]) -> np.ndarray:
    limits.check_limit("devices", min(math.prod(dims), 2**63), limits.MAX_RANKS)
    if 0 in dims:
        raise ValueError(dims)
    return np.arange(math.prod(dims)).reshape(dims)


def _mesh_groups(axes: str, device_ids: str | None, references: str) -> np.ndarray:
    """Members differ along the referenced axes. With the mesh flattened, an axis or a part of one is a span
    of place values: from the product of the sizes before it, to that times its own size."""
    spans, devices = {}, 1
    for name, size in _MESH_AXIS.findall(axes):
        spans[name.strip("'\"")] = (devices, devices * int(size))
        devices *= int(size)
    chosen = []
    for name, before, size in _AXIS_REFERENCE.findall(references):
        key = name.strip("'\"")
        span = spans[key] if key in spans else list(spans.values())[int(key)]  # by its name or its place
        start = span[0] * int(before or 1)
        chosen.append((start, start * int(size)) if size else span)

    cuts = sorted({1, devices, *(cut for span in chosen for cut in span)})
    dims = [end // start for start, end in pairwise(cuts)]
    inner = [cuts.index(start) for start, end in chosen if end > start]
    outer = [axis for axis in range(len(dims)) if axis not in inner]
    ids = _counting([devices])
    if device_ids:
        ids = _iota(device_ids) if device_ids.startswith("[") else np.array(integers(device_ids))
        limits.check_limit("devices", ids.max() + 1, limits.MAX_RANKS)
    return ids.reshape(dims).transpose(outer + inner).reshape(-1, math.prod(dims[axis] for axis in inner))
