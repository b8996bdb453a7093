"""Rules: the grid, the form, its preview and Send Test."""
