"""Seeded damage to the documents of a log."""

import json

_OTHERS = (None, True, 0, -1, 2.5, "", "x", "[", "[1]", [], [None], [[]], {}, {"x": {}})


def damaged(documents, rng):
    """A copy with one to three fields deleted, or replaced by a value of another kind."""
    copy = json.loads(json.dumps(documents))
    spots = [spot for document in copy for spot in _spots(document)]
    for holder, key in rng.sample(spots, rng.randint(1, 3)):
        if isinstance(holder, dict) and rng.random() < 0.3:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(rng.choice(_OTHERS)))
    return copy


def _spots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _spots(value[key])
