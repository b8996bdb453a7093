"""All that is held on one address: finding it, exporting it and erasing it."""
