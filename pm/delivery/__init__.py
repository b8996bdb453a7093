"""Rendering, SMTP, sending, and the success page's blocks."""
