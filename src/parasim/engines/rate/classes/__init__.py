"""Running one representative of the ranks that behave alike, with each of its activities standing for all copies."""
