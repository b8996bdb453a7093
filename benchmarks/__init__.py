"""`make bench` and `make soak`: the real processes, on servers of their own."""
