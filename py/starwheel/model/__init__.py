"""What Starwheel talks about: jobs, runs, calls and settings. Plain types, with no timer or connection."""
