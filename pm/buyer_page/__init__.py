"""The page that a personal link opens: its order, its documents, and their downloads."""
