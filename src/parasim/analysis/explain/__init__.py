"""Why a run took as long as it did: a timeline, the load on each link, a split of time, the critical path."""
