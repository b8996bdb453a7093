"""Templates and blocks, which share one editor."""
