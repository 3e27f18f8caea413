"""NCCL 2.30 on a GPU cluster. docs/nccl.md says what is modelled.

`layout` places a group on its nodes, and `paths` packs NCCL's channels into their links. `tuning` chooses an algorithm
and a protocol as NCCL does. `rings`, `trees`, `pat` and `sends` write the schedule, and `costs` gives it its protocol.
"""
