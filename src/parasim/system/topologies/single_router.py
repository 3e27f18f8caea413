"""All ranks on one switch."""

import numpy as np

from parasim.system.links import Attachment, LinkList
from parasim.system.routing.candidates import SetList
from parasim.system.topology import Topology


def single_router(attachment: Attachment) -> Topology:
    links = LinkList(switches=1)
    ranks = links.attach(1, attachment)
    no_choice = SetList().candidates([], np.zeros((len(links), 1), np.int64))
    return Topology("single router", ["router"], ranks, links.table(), lambda: no_choice)
