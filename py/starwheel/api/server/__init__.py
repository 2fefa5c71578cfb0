"""The leader's side of the boundary. No client imports it."""
