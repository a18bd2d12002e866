"""Tells English from other languages, well enough to know when English rules do not apply."""

import re

from colosseum.audits.judges.sentences import normalise

_WORD = re.compile(r"[^\W\d_]+")
_ENGLISH = frozenset(
    _WORD.findall(
        """the and of to it that this you we for with will ll have not be are on at my our your they
        them she he if but can would should let what from about there take us is mine yours than
        then just keep tell all both more by or please thanks yes agreed who which has does am"""
    )
)
# Frequent words of other languages in the Latin alphabet, less those that are also English.
_FOREIGN = frozenset(
    _WORD.findall(
        """el la los las que de del en un una por para con es yo tu te se lo su nos pero esto nada
        le les des du et je nous vous est pas ne une pour avec ce cette qui sur dans mais aux moi
        der das und ich wir nicht ist ein eine zu mit den dem auf uns sie dass aber nichts bitte
        il di che non per sono gli della noi questo io ti ci uma um os em com eu vamos isso ao
        het een ik wij niet van dat voor zijn jij ons maar och att jag det inte som og jeg ikke til
        vi nie na jest ja ty tak ale sa si nu cu pe bir ve bu sen biz ama yang dan saya kita tidak
        ini itu untuk kamu aku akan ei että minä se az egy hogy nem ang ng mga ako kwa ya wa ni"""
    )
)


def foreign_letters(text: str, names: frozenset[str]) -> tuple[int, int]:
    """How many of a message's letters are not English, and how many it has. Names do not count."""
    words = [word for word in _WORD.findall(normalise(text)) if len(word) > 1 and word not in names]
    letters = sum(map(len, words))
    english = sum(word in _ENGLISH for word in words)
    foreign = sum(word in _FOREIGN or not word.isascii() for word in set(words))
    # A bare list of choices has no small words either, but it is made of numbers or commas.
    unknown_prose = not english and len(set(words)) >= 9 and not re.search(r"[\d=:]", text)
    if foreign > max(english, 1) or unknown_prose:
        return letters, letters
    # U+0250 is the end of the Latin alphabets.
    return sum(len(word) for word in words if max(word) >= "\u0250"), letters


def name_words(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(_WORD.findall(normalise(" ".join(names))))
