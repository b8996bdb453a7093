"""Keeps a buyer from getting one message twice."""
