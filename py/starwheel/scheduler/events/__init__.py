"""Jobs that run on a contract's event: `Watcher` brings the events, and `EventBook` gives each its run."""
