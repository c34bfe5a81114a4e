"""Facts about a model server's address."""

from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from yarl import URL


def host_of(url: str | None) -> str:
    return urlsplit(url or "").hostname or ""


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def shown(url: str) -> str:
    """The address without the parts that may hold a credential."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def proxy_for(url: URL) -> str | None:
    """For reading once: aiohttp's `trust_env` would go to a thread for it on every request."""
    proxy = getproxies().get(url.scheme)
    if not proxy or is_loopback(url.host or "") or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
