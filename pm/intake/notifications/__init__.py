"""What each shop has delivered, and what became of it."""
