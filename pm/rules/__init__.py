"""Rules, their cache, and the one search for a rule's stored orders."""
