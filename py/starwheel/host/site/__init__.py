"""Builds the static site that `starwheel serve` serves and `starwheel build` writes."""
