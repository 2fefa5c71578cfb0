"""Jobs, their runs, and the scheduler that accounts for every due time."""
