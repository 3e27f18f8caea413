"""Systems: topologies, their routing, and the settings of routers and end points."""
