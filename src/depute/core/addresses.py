"""Facts about a server's address."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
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
    proxies, host = getproxies(), url.host or ""
    proxy = proxies.get(url.scheme)
    if not proxy or is_loopback(host) or proxy_bypass(f"{host}:{url.port}"):
        return None
    if any(_in_network(host, entry) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _in_network(host: str, network: str) -> bool:
    """NO_PROXY may hold a range such as 10.0.0.0/8, which the standard library passes over."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(network.strip(), strict=False)
    return False
