"""Recalls: their figures, their buyers, and letters."""
