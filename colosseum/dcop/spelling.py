"""When two spellings are one name."""

import re
import unicodedata

_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_TYPESET = str.maketrans("‘’‐‑–", "''---")


def tidy(name: str) -> str:
    """A name as it is shown: with single plain spaces, and no invisible marks."""
    return " ".join(_INVISIBLE.sub("", name).split())


def name_key(name: str) -> str:
    """What the spellings of one name share. Accents and signs count: `C` is not `C++`."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold().translate(_TYPESET)
