"""Uploaded pictures, for emails, blocks, notices and logos."""
