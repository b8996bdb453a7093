"""The database's side of the send protocol: what may be claimed, the claim, its mark and its outcome."""
