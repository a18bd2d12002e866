"""Seeded damage to valid documents, texts and bytes."""

import json
import re

_KINDS = (None, True, False, 0, "", "x", "[", "[1]", [], [None], [[]], [""], {}, {"x": {}})
_NUMBERS = (
    0, 1, -1, 2, 0.5, -2.5, 1e-7, 1e-300, 5e-324, 9999, 10**6, 10**9, -(10**9), 2**63, 10**30,
    10**299, 1e308, -1e308, float("nan"), float("inf"), "NaN", "1e999", "7",
)  # fmt: skip
_TEXTS = (
    "", " ", "\n", "\x00", "\ud800", "名前", "İß", "[/bold]", "\x1b[2J", "{agent}", "{0.x}", "${x}",
    "../x", "a.b", "a,b", "²", "(", "\\", "%s", "x" * 5000, "9" * 5000, '{"a": [', "0 .. 99999",
)  # fmt: skip
_BYTES = (b"\x00", b"\xff", b'"', b"[", b"}", b",", b"\n", b"\t", b": ", b"*a", b"&a ", b"\\", b"-")


def damaged(documents, rng):
    """A copy with one to three parts deleted, repeated, renamed or replaced."""
    copy = _copied(documents)
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        by_path = {}
        for document in copy:
            _find_spots(document, (), by_path)
        if by_path:
            # By path first, so that a long list does not draw all the damage.
            alike = rng.choice(list(by_path.values()))
            _change(alike, rng.choice(list(by_path.values())), rng)
    return copy


def _copied(value):
    return json.loads(json.dumps(value))


def _find_spots(value, path, by_path):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            inner = (*path, key if isinstance(value, dict) else None)
            by_path.setdefault(inner, []).append((value, key))
            _find_spots(value[key], inner, by_path)


def _change(alike, others, rng):
    holder, key = rng.choice(alike)
    old, draw = holder[key], rng.random()
    if draw < 0.12:
        del holder[key]
    elif draw < 0.2 and isinstance(holder, list):
        holder.insert(key, _copied(old))
    elif draw < 0.2:
        holder[rng.choice(_TEXTS)] = holder.pop(key) if rng.random() < 0.5 else _copied(old)
    elif draw < 0.35:
        other, at = rng.choice(rng.choice((alike, others)))
        holder[key] = _copied(other[at])
    else:
        new = rng.choice(_KINDS if draw < 0.5 else _of_its_kind(old))
        for each, at in alike if draw > 0.9 else [(holder, key)]:
            each[at] = _copied(new)


def _of_its_kind(old):
    if isinstance(old, list):
        return [], old[:1], old[:-1], old[::-1], old * 2
    if isinstance(old, str):
        return (*_TEXTS, old.upper(), old[: len(old) // 2], f" {old} ")
    return _NUMBERS if type(old) in (int, float) else _KINDS


def torn(data, rng):
    """Bytes with a stretch cut out, repeated or overwritten, or with their end lost."""
    at = rng.randrange(len(data))
    end = at + rng.choice((1, 1, 2, 8, 60))
    middle = rng.choice((b"", data[at:end] * 2, rng.randbytes(end - at), rng.choice(_BYTES)))
    return data[:at] + (middle + data[end:] if rng.random() < 0.9 else b"")


def reworded(text, words, rng):
    """Text with some of its tokens replaced by, or joined by, the given words."""
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.choice((0, 1, 1, 3))] = [rng.choice(words)]
    return "".join(tokens)
