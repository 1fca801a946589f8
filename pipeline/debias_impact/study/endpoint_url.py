"""The `endpoint` of a study file: the base URL of an OpenAI-compatible server."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from debias_impact.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}


def checked_url(url: object) -> str:
    """The URL without a final slash. The errors do not repeat it, since it may hold a secret."""
    if any(character in str(url) for character in "@?#"):
        raise InputError(
            "`endpoint` is stored with the results, so it cannot hold a user, password or query. "
            "Give a key in the environment variable OPENAI_API_KEY."
        )
    if not isinstance(url, str) or not origin(url) or not url.isprintable() or " " in url:
        raise InputError('`endpoint` must be a URL such as "http://localhost:8000/v1".')
    return url.rstrip("/")


def origin(url: str) -> tuple[str, str, int] | None:
    """The scheme, host and port of an http or https URL. None for anything else."""
    try:
        parts = urlsplit(url)
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
    except (ValueError, KeyError):
        return None
    is_web = parts.scheme in _DEFAULT_PORTS
    return (parts.scheme, parts.hostname, port) if parts.hostname and is_web else None


def crosses_network_in_clear(url: str) -> bool:
    return urlsplit(url).scheme == "http" and not is_loopback(url)


def is_loopback(url: str) -> bool:
    """Whether the URL names this machine, so that requests cross no network."""
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
