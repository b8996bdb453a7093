"""Finds, exports and erases the data that is stored about one buyer."""
