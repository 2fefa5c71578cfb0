"""What the operator's own code sees: apps, their jobs and cron entries, and start-up."""
