"""The filters of the lists that both the admin and the management API have."""
