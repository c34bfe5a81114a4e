"""Why a request failed, for the model adapter and the HTTP tools. Importing it imports aiohttp."""

import os

import aiohttp


def why_unanswered(error: aiohttp.ClientError) -> str:
    """Never `str(error)` where that holds a whole URL, with its query or a proxy's password."""
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return "the proxy did not answer"
    if isinstance(error, aiohttp.ClientSSLError | aiohttp.ClientConnectorDNSError):
        return str(error)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, TimeoutError):
        return "connecting took too long"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return "the connection was dropped, or its reply could not be read"
