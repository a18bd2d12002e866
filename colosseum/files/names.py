"""When two spellings are one name, and the words that any table may hold beside its data."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from colosseum.dcop.spelling import name_key as name_key
from colosseum.dcop.spelling import tidy as tidy


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """A header or keyword without its letter case, accents, spaces and punctuation."""
    # The sign on a column of sums becomes "?" in a code page without it, and must still count.
    signed = re.sub(r"^[∑?](?= \w)", "Σ", word)
    letters = unicodedata.normalize("NFKD", signed.casefold())
    return "".join(c for c in letters if c.isalnum() or c in "#%\u3099\u309a")


def words(text: str) -> tuple[str, ...]:
    """The folded words of a list that is separated by commas, in order."""
    return tuple(dict.fromkeys(fold(word) for word in text.split(",")))


def rank(spellings: Iterable[str], known: Sequence[str]) -> int:
    """The place from 1, among folded words, of the first spelling that is one. Otherwise 0."""
    return next((known.index(word) + 1 for word in map(fold, spellings) if word in known), 0)


TOTALS = words("""Total, Totals, Grand total, Subtotal, Sum, Σ, Summe, Gesamt, Totale, Totaal,
    Razem, Итого, 合計, 合计, 합계""")
AVERAGES = words("Average, Avg, Mean, Median, Mittelwert, Durchschnitt, Moyenne, Promedio, 平均")
_MISSING = words("N/A, #N/A, NaN, Null, None")


def is_summary(text: str) -> bool:
    """Whether this labels a row or column that sums up the others."""
    return fold(text) in TOTALS or fold(text) in AVERAGES


def is_missing(text: str) -> bool:
    """Whether a cell is empty or holds a stand-in such as `-` or `n/a`."""
    return not text.strip("-–—−.?/_ ") or fold(text) in _MISSING
