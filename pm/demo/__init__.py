"""The demo's shop, mail sink and inbox. Its routes exist only under `pm up --demo`."""
