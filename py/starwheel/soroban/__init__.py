"""Contract calls: from a job's arguments to a proven outcome. `service.Service` is the way in."""
