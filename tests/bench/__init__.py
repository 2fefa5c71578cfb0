"""The benchmark: Starwheel beside its peers, in one browser and one run."""
