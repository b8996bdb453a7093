"""Sources: connecting a shop, and seeing that it works."""
