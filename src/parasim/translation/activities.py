"""The table of a compact program: rings, pipelines and exchanges whose messages are not written out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from parasim.arrays import FloatArray, IntArray


class Activities(NamedTuple):
    # By activity.
    shape: IntArray = np.empty(0, np.int8)
    repeats: IntArray = np.empty(0, np.int64)
    depth: IntArray = np.empty(0, np.int64)
    bytes: FloatArray = np.empty(0)
    reduction_s: FloatArray = np.empty(0)
    members: IntArray = np.empty(0, np.int64)
    pairs: IntArray = np.empty(0, np.int64)
    # By member.
    send: IntArray = np.empty(0, np.int32)
    # By pair.
    source: IntArray = np.empty(0, np.int32)
    target: IntArray = np.empty(0, np.int32)
    tree: IntArray = np.empty(0, np.int32)
    reduces: np.ndarray = np.empty(0, bool)
