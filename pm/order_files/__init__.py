"""Files of past orders: read as people save them, checked whole, and only then loaded."""
