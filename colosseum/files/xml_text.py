"""What XML may not hold, checked before any tree is built from it."""

from contextlib import suppress
from xml.parsers import expat

from colosseum.errors import InputError
from colosseum.files import limits


def check_xml(data: str | bytes, place: str) -> None:
    """Refuse declarations that expand, deep nesting and too many tags.

    Bad syntax passes, since the parser that follows stops at the same place and reports it.
    """
    tags = data.count("<") if isinstance(data, str) else data.count(b"<")
    if tags > limits.MAX_XML_TAGS:
        raise InputError(
            f"{place}: more than the limit of {limits.MAX_XML_TAGS:,} XML tags; save it as CSV"
        )
    depth = 0

    def enter(*_: object) -> None:
        nonlocal depth
        depth += 1
        if depth > limits.MAX_DEPTH:
            raise InputError(f"{place}: {limits.TOO_DEEP}")

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def declare(_name: str, _system: str | None, _public: str | None, inner: bool) -> None:
        if inner:
            raise InputError(
                f"{place}: XML entities are not read; remove the DOCTYPE and write their values out"
            )

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.StartDoctypeDeclHandler = declare
    with suppress(expat.ExpatError):
        parser.Parse(data, True)
