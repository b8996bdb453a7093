"""Pages for signed-in users."""
