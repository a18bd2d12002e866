"""Numbers as spreadsheets of any country write them."""

import math
import re
import unicodedata

_PLAIN = {mark: rf"([0-9]++([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?" for mark in ".,"}
_GROUPED = {
    # Pairs of digits before the last three are India's grouping.
    ".": r"[1-9][0-9]{0,2}(([, '][0-9]{3})+|(,[0-9]{2})+,[0-9]{3})(\.[0-9]*)?",
    ",": r"[1-9][0-9]{0,2}([. '][0-9]{3})+(,[0-9]*)?",
}
_SHAPES = {mark: re.compile(rf"[-+]?({_PLAIN[mark]}|{_GROUPED[mark]})") for mark in ".,"}


def readings(text: str) -> dict[str, float]:
    """What the text means under each decimal mark (`.` or `,`) with which it is a number."""
    text = unicodedata.normalize("NFKC", text.replace("½", " 1/2")).strip()
    text = text.replace("−", "-").replace("’", "'").removeprefix("'")
    if half := re.fullmatch(r"(?:([0-9]{1,9}) +)?1/2", text):
        return dict.fromkeys(".,", int(half[1] or 0) + 0.5)
    found = {}
    for mark, shape in _SHAPES.items():
        if shape.fullmatch(text):
            digits = re.sub("[, ']" if mark == "." else "[. ']", "", text).replace(",", ".")
            if math.isfinite(number := float(digits)):
                found[mark] = number
    return found
