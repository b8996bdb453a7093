"""How the certificates of mail servers and shops are checked."""

import ssl
from functools import cache


def verifying_context() -> ssl.SSLContext:
    """Checks the chain and the host name, against the system's authorities or SSL_CERT_FILE."""
    context = ssl.create_default_context()
    # Python 3.13 sets this flag, which refuses an authority made by plain `openssl req -x509` for lacking Key Usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


shared_verifying_context = cache(verifying_context)  # for HTTP, where loading the authorities outlasts a request


def encrypting_context() -> ssl.SSLContext:
    """Takes any certificate, so it guards against a listener but not against an impostor."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
