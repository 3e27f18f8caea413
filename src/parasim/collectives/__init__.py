"""Collective algorithms, each written once as a schedule of messages.

The names exported here are what a user needs to write an algorithm and to check it.
"""

from parasim.collectives.checker import ScheduleError
from parasim.collectives.checking import check
from parasim.collectives.own import implements
from parasim.collectives.parts import block, span
from parasim.collectives.schedule import Schedule

__all__ = ["Schedule", "ScheduleError", "block", "check", "implements", "span"]
