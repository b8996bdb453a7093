"""Users, their roles, and the audit trail."""
