"""Work that spans packages: pruning, privacy, the set-up file, health."""
