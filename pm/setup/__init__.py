"""All that a merchant has configured: the set-up file, and changes that span several packages."""
