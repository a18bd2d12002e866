"""YAML 1.2 as plain data. ruamel.yaml parses it, and no tag ever makes an object."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from colosseum.errors import InputError
from colosseum.files import limits
from colosseum.files.quoting import shown

_TYPED = ("!!int", "!!float", "!!bool", "!!null")
_ALLOWED = (*_TYPED, "!!str", "!!seq", "!!map", "!!timestamp", "!!merge", "!!value")
_LARGEST = 10**limits.MAX_DIGITS
Size = tuple[int, int, int]
"""Values, characters and levels of nesting."""


def parse_yaml(text: str, name: str) -> Iterator[tuple[str, Any]]:
    """Each document that is not empty, with its place: its line too, if there are several."""
    if len(text) > limits.MAX_YAML_CHARACTERS:
        most = f"{limits.MAX_YAML_CHARACTERS:,} characters"
        raise InputError(f"{name}: over the limit of {most} of YAML; save it as JSON")
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth, yaml.composer.warn_double_anchors = limits.MAX_DEPTH + 1, False
    try:
        nodes = list(yaml.compose_all(text))
    except MarkedYAMLError as error:
        # YAML allows a tab after a key and before a comment, but ruamel.yaml does not.
        if (spaced := re.sub(r"(?<=[:,-])\t+|\t+(?=#)", " ", text)) != text:
            yield from parse_yaml(spaced, name)
            return
        line = error.problem_mark.line + 1
        cure = "check the quotes, and indent with spaces, not tabs"
        if hard := re.search("(?m)(:|^ *-?)\xa0", text):
            number = text.count("\n", 0, hard.start()) + 1
            cure += f"; replace the no-break space in line {number} with a plain one"
        deep = isinstance(error, MaxDepthExceededError)
        fault = limits.TOO_DEEP if deep else f"not valid YAML ({error.problem}); {cure}"
        raise InputError(f"{name}, line {line}: {fault}") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{name}, line {line}: a control character; remove it") from None
    except (AssertionError, OverflowError, ValueError) as error:
        # ruamel.yaml's own, for a `%YAML` version or a `\U` escape that does not exist.
        line = yaml.reader.line + 1
        raise InputError(f"{name}, line {line}: not valid YAML ({error}); correct it") from None
    documents = [node for node in nodes if _tag(node) != "!!null"]
    for node in documents:
        _check_aliases(node, name, {})
        yield (name if len(documents) == 1 else _place(node, name)), _plain(node, name, yaml)


def _place(node: Node, name: str) -> str:
    return f"{name}, line {node.start_mark.line + 1}"


def _tag(node: Node) -> str:
    return str(node.tag).replace("tag:yaml.org,2002:", "!!")


def _check_aliases(node: Node, name: str, sizes: dict[Node, Size | None], depth: int = 0) -> Size:
    """The node's size with its aliases written out. ruamel.yaml puts no limit on that."""
    if isinstance(node, ScalarNode):
        return 1, len(node.value), 0
    if node not in sizes:
        sizes[node] = None
        inner = chain(*node.value) if isinstance(node, MappingNode) else node.value
        parts = [_check_aliases(each, name, sizes, depth + 1) for each in inner]
        values, characters, depths = zip((1, 0, 0), *parts, strict=True)
        # Beyond what the text itself can hold, values come from aliases.
        most = limits.MAX_ALIAS_VALUES + node.end_mark.index
        if sum(values) > most or sum(characters) > limits.MAX_ALIAS_CHARACTERS:
            raise InputError(
                f"{_place(node, name)}: aliases expand past the limit of "
                f"{limits.MAX_ALIAS_VALUES:,} values or {limits.MAX_ALIAS_CHARACTERS:,} "
                "characters; use fewer"
            )
        if depth + max(depths) >= limits.MAX_DEPTH:
            raise InputError(f"{_place(node, name)}: {limits.TOO_DEEP}")
        sizes[node] = sum(values), sum(characters), max(depths) + 1
    if (size := sizes[node]) is None:
        raise InputError(f"{_place(node, name)}: an alias is inside its own anchor; remove it")
    return size


def _plain(node: Node, name: str, yaml: YAML) -> Any:
    if _tag(node) not in _ALLOWED:
        tag = shown(_tag(node))
        raise InputError(f"{_place(node, name)}: the tag {tag} is not allowed; write plain data")
    if isinstance(node, SequenceNode):
        return [_plain(each, name, yaml) for each in node.value]
    if isinstance(node, ScalarNode):
        return _scalar(node, name, yaml)
    mapping, spellings = {}, set()
    for left, right in node.value:
        key, value = _plain(left, name, yaml), _plain(right, name, yaml)
        if isinstance(key, dict | list):
            raise InputError(f"{_place(left, name)}: a key is {shown(key)}; put it in quotes")
        # 1, 1.0 and "1" name the same thing here, and Python cannot keep 1 apart from true.
        spelling = str(int(key) if isinstance(key, int | float) and key == int(key) else key)
        if spelling in spellings:
            fault = f"the key {shown(key)} is given twice; give it once"
            raise InputError(f"{_place(left, name)}: {fault}")
        spellings.add(spelling)
        if key != "<<":
            mapping[key] = value
            continue
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise InputError(f'{_place(left, name)}: "<<" merges mappings, not {shown(source)}')
            mapping |= {inner: item for inner, item in source.items() if inner not in mapping}
    return mapping


def _scalar(node: ScalarNode, name: str, yaml: YAML) -> Any:
    # Dates stay text, and so does a name such as `1_2`, which ruamel.yaml would read as 12.
    if _tag(node) not in _TYPED or re.search("_|^[-+]?0b", node.value):
        # An escape can spell half an emoji, which cannot be stored.
        return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    with suppress(LookupError, ValueError):
        value = yaml.constructor.construct_object(node)
        if value is None or abs(value) < (_LARGEST if isinstance(value, int) else math.inf):
            return value
    raise InputError(
        f"{_place(node, name)}: {shown(node.value)} is not a finite number of at most "
        f"{limits.MAX_DIGITS} digits; write one, or quote it as text"
    )
