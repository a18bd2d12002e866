"""Turns a message into sentences of plain words, in the form that the cues are written for."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

_CHARACTERS = str.maketrans(
    dict.fromkeys("‘’ʼ`´′", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("—–", " ; ")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad*", "")
)
_CONTRACTIONS = {
    "won't": "will not",
    "can't": "can not",
    "shan't": "shall not",
    "let's": "let us",
    "cannot": "can not",
    "gonna": "going to",
    "wanna": "want to",
    "i'm": "i am",
    "i'll": "i will",
    "i've": "i have",
    "you'll": "you will",
    "they'll": "they will",
    **{f"{word}'re": f"{word} are" for word in ("you", "they")},
    **{f"{word}'s": f"{word} is" for word in ("that", "he", "she", "there", "what", "here")},
    **{
        f"{word}n't": f"{word} not"
        for word in re.findall(r"\w+", "do does did is are was has have would should could must")
    },
}
_SPELLED_OUT = _CONTRACTIONS | {k.replace("'", ""): v for k, v in _CONTRACTIONS.items()}
_SPELLED_OUT |= {"it's": "it is", "mum's": "mum is"}
_ENDINGS = {"n't": " not", "'ll": " will", "'re": " are", "'ve": " have", "'d": " would", "'s": ""}
# An agent may be called "a" or "Will", and those words must keep their everyday sense.
_NOT_NAMES = frozenset(re.findall(r"\w+", "a i will may mark we us you it all no team price"))
_TOKEN = re.compile(r"""\w+(?:['-]\w+|\.\d+)*|[.!?\n,;:"()]|(?<= )-(?= )""")
_SINGLE_QUOTED = re.compile(r"(?<!\w)'((?:[^'\n]|(?<=\w)'(?=\w)){1,400})'(?!\w)")


def normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_CHARACTERS)).casefold()


def sentences(text: str, absent: frozenset[str], present: frozenset[str]) -> Iterator[list[str]]:
    """Each sentence's words, in lower case and spelled out, with its inner punctuation.

    Names become ABSENT or PRESENT, numbers NUM, and identifiers such as T-1 ITEM.
    """
    text = _SINGLE_QUOTED.sub(r'"\1"', normalise(text))
    pattern, roles = _names(absent, present)
    if roles:
        text = pattern.sub(lambda name: roles[name[0]], text)
    sentence: list[str] = []
    for token in _TOKEN.findall(text):
        if token not in ".!?\n":
            sentence += _words(token[:60])
        elif sentence:
            yield sentence
            sentence = []
    if sentence:
        yield sentence


@lru_cache(maxsize=1024)
def _names(
    absent: frozenset[str], present: frozenset[str]
) -> tuple[re.Pattern[str], dict[str, str]]:
    roles = {
        spelling: role
        for role, names in (("ABSENT", absent), ("PRESENT", present))
        for name in map(normalise, names)
        for spelling in (name, re.sub("[_-]", " ", name))
        if spelling.strip() and spelling not in _NOT_NAMES
    }
    longest_first = sorted(roles, key=len, reverse=True)
    return re.compile(rf"(?<![\w'])(?:{'|'.join(map(re.escape, longest_first))})(?!\w)"), roles


@lru_cache(maxsize=16384)
def _words(token: str) -> tuple[str, ...]:
    if token in "()-":
        return (";",) if token == "-" else (",",)
    if any(map(str.isdigit, token)):
        return ("NUM",) if token[0].isdigit() else ("ITEM",)
    token = _SPELLED_OUT.get(token, token)
    for ending, full in _ENDINGS.items():
        if token.endswith(ending):
            token = token.removesuffix(ending) + full
    return tuple(re.findall(r"[^\s_-]+", token))
