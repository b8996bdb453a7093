"""Reads and writes CSV and xlsx, as people and their programs save them."""
