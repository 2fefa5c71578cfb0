"""What the dashboard says, worked out without a DOM."""
