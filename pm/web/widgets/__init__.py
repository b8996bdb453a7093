"""Grids and charts."""
