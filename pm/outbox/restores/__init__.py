"""Keeps a restored or copied database from sending again what its original has sent."""
