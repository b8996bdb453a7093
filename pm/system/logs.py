"""Keeps email addresses out of the log. A mail server's reply, a database's error and a traceback can all quote one."""

import logging
import re

# The bounds keep the search linear in a long text.
_ADDRESS = re.compile(r'("[^"\n]{1,64}"|[^\s<>()\[\]",:;@]{1,64})(@|%40)[\w.\[\]-]{1,255}')
_PERSONAL_LINK = re.compile(r"(/my/|/unsubscribe/|/login/reset/)[\w-]{32,}")  # an error names the path of its request


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("[address]", text) if "@" in text or "%40" in text else text  # most lines need no search


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _PERSONAL_LINK.sub(r"\1[token]", without_addresses(super().format(record)))
