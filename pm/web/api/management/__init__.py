"""The management API: with a token, a program calls the definitions and actions that the admin calls."""
