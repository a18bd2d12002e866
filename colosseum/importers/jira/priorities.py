"""Priorities of any scheme, as ranks from 1 (first) to 5."""

import re
from collections.abc import Iterable

from colosseum.files.names import fold
from colosseum.importers.jira.words import CRITICAL, HIGH, RANKS

MEDIUM = 3
_NUMBERED = re.compile(r"(?<![^\W_])(p|prio|priority|sev)?[ -]?0?([0-9])(?![^\W_])", re.IGNORECASE)


def rank_priorities(names: Iterable[str]) -> tuple[dict[str, int], list[str]]:
    """The ranks of the names that are recognised, and what was assumed.

    All of a file's names are needed, since P1 is first in one scheme and second in another.
    """
    distinct = set(names)
    numbered = {name: match for name in distinct if (match := _NUMBERED.search(name))}
    levels = {int(match[2]) for match in numbered.values()}
    lettered = any((match[1] or "").lower() == "p" for match in numbered.values())
    first = 0 if 0 in levels else 1
    notes = []
    if lettered and 0 not in levels and max(levels) < 5:
        # A word beside the number, as in "P2 - High", can show which scheme it is.
        gaps = {
            int(match[2]) - RANKS[word]
            for name, match in numbered.items()
            if (word := fold(name.replace(match[0], ""))) in RANKS and word not in CRITICAL
        }
        if gaps != {0}:
            first = 0
            notes.append("With no P0 or P5 in the file, priorities were taken to run P0 to P4.")
    ranks = {name: RANKS[fold(name)] for name in distinct if fold(name) in RANKS}
    if 1 not in ranks.values() and any(fold(name) in HIGH for name in ranks):
        # In Critical, High, Medium, Low nothing is above Critical.
        ranks |= {name: 1 for name in ranks if fold(name) in CRITICAL}
    ranks |= {name: min(5, int(match[2]) - first + 1) for name, match in numbered.items()}
    return ranks, notes
