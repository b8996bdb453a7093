"""Reads delivery reports. `outbox.delivery` applies them."""
