"""Contract calls: arguments, fees and the life of one transaction."""
