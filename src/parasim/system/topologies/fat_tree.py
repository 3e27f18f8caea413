"""Fat trees of any number of levels: up by any link to the least common ancestor, then down."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from parasim.arrays import IntArray, offsets
from parasim.system.links import Attachment, Channel, LinkList
from parasim.system.routing.candidates import NEXT_DIGIT, NO_SETS, Candidates, Rule, SetList, distances
from parasim.system.topology import Topology


class Stage(NamedTuple):
    """The links between a level and the one above it."""

    up: int  # from each switch below
    down: int  # from each switch above
    channel: Channel


def fat_tree(stages: Sequence[Stage], attachment: Attachment) -> Topology:
    return _FatTree(stages, attachment).topology


class _FatTree:
    """Level 0 holds the edge switches. The switches of a level that serve the same edge switches form a pod."""

    def __init__(self, stages: Sequence[Stage], attachment: Attachment) -> None:
        self.stages, levels = stages, range(len(stages) + 1)
        self.pod_edges = [math.prod(stage.down for stage in stages[:level]) for level in levels]
        self.pod_switches = [math.prod(stage.up for stage in stages[:level]) for level in levels]
        self.edges = self.pod_edges[-1]
        counts = [self.edges // self.pod_edges[level] * self.pod_switches[level] for level in levels]
        self.links = LinkList(sum(counts))
        ranks = self.links.attach(self.edges, attachment)
        self.first = offsets(np.array(counts))
        self.level = np.repeat(levels, counts)
        self.column = np.arange(len(self.level)) - self.first[self.level]
        self.joints = [self._join(level) for level in levels[:-1]]
        places = np.column_stack([self.column, self.level])
        self.topology = Topology(
            kind="fat tree",
            switch_names=[f"level {level} switch {column}" for column, level in places.tolist()],
            ranks=ranks,
            links=self.links.table(),
            own_routing=self.candidates,
            switch_places=places,
        )

    def _join(self, level: int) -> tuple[IntArray, IntArray]:
        """The links up from `level` by [switch, parent], and down to it by [switch above, child pod]."""
        stage, columns = self.stages[level], self.column[self.level == level, np.newaxis]
        self.links.check_room(2 * len(columns) * stage.up)
        pod, member = np.divmod(columns, self.pod_switches[level])
        parent_pod, child = np.divmod(pod, stage.down)
        parents = (parent_pod * stage.up + np.arange(stage.up)) * self.pod_switches[level] + member
        below, above = self.first[level] + columns, self.first[level + 1] + parents
        upward = self.links.add(below, above, stage.channel)
        downward = np.empty((self.first[level + 2] - self.first[level + 1], stage.down), np.int64)
        downward[parents, child] = self.links.add(above, below, stage.channel)
        return upward, downward

    def candidates(self) -> Candidates:
        """An edge switch has a digit for each stage: the link down to it. Rules go from the top stage on."""
        sets = SetList()
        rules: list[Rule] = []
        upward = np.full(len(self.level), NO_SETS)
        for level, (up_links, _) in enumerate(self.joints):
            upward[self.level == level] = sets.add(up_links[:, np.newaxis])
        first_edge = (
            self.column // np.take(self.pod_switches, self.level) * np.take(self.pod_edges, self.level)
        )
        for level, (_, down_links) in enumerate(self.joints):
            width, is_above = self.stages[level].down, self.level == level + 1
            digit = first_edge // self.pod_edges[level] % width
            leaves_pod = np.where(distances(width), 0, NEXT_DIGIT)
            rule = Rule.by_distance(digit[: self.edges], digit, upward.copy(), leaves_pod)
            rule.row[is_above] = len(leaves_pod)
            rule.first_set[is_above] = sets.add(down_links[..., np.newaxis])
            rules.insert(0, rule._replace(choices=np.concatenate([leaves_pod, np.arange(width)])))
        return sets.candidates(rules, np.zeros((len(self.links), 1), np.int64))
