"""Keeps keys and passwords out of everything that is shown or stored."""

import base64
import json
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

HIDDEN = "[hidden]"
SHORTEST_KEY = 8
"""Anything shorter is a placeholder such as `EMPTY`, and may well be a word of a reply."""


def public_url(url: str) -> str:
    """An address without its user, password and query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def basic_credentials(url: str) -> str | None:
    """An address's user and password, as HTTP basic authentication sends them."""
    parts = urlsplit(url)
    if not (parts.username or parts.password):
        return None
    pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
    return base64.b64encode(pair.encode()).decode()


def secrets_of(url: str | None, keys: Iterable[str | None]) -> list[str]:
    """Every spelling in which a server or a library might repeat a secret, longest first."""
    found = list(keys)
    if url:
        parts = urlsplit(url)
        found += [parts.username, parts.password, basic_credentials(url)]
        found += [pair.split("=", 1)[-1] for pair in parts.query.split("&")]
    spellings = {
        spelling
        for secret in filter(None, found)
        for spelling in (secret, unquote(secret), quote(secret, safe=""), json.dumps(secret)[1:-1])
    }
    return sorted(spellings, key=len, reverse=True)


def redact_reply(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= SHORTEST_KEY:
            text = text.replace(secret, HIDDEN)
    return text


def redact_error(text: str, secrets: list[str]) -> str:
    """Also hides short secrets, where they stand as a word."""
    text = redact_reply(text, secrets)
    for secret in secrets:
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
    return text
