"""The set-up file: all that a merchant has configured, as TOML with PDFs beside it."""
