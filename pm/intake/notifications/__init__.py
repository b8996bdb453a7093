"""The payloads that shops have sent or that polls have fetched, and the outcome of each."""
