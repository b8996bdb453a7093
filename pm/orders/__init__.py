"""Orders, their lines and events, and the schema in which shops report them."""
