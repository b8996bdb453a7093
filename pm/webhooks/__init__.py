"""Tells other programs what happened, by signed requests that are queued with the change that they report."""
