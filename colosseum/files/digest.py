"""Short names for contents, to tell whether they have changed."""

import hashlib


def digest(content: str | bytes) -> str:
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:12]
