"""The email log: its grid, one email, and what an admin can do to them."""
