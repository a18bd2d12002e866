"""Graph files as nodes and links, before anything is known about the team."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from colosseum.dcop import spell
from colosseum.errors import InputError
from colosseum.files.documents import read_document
from colosseum.files.numbers import readings
from colosseum.files.text import read_text, unfenced
from colosseum.files.wording import printable, shown

_ENDS = (("source", "target"), ("from", "to"), ("src", "dst"), ("start", "end"), ("u", "v"))
_END = re.compile(r"(node|agent|vertex|name|person|neighbou?r)?([12ab]|)")
_QUOTED = r""""[^"]*"|(?<![^\s,;|])'[^']*'(?![^\s,;|])"""
# networkx ends a line of an edge list with the edge's attributes in braces.
_REMARK = re.compile(rf"""({_QUOTED})|(?:^\s*"?(?:#|%|//)|\s#|\s\{{).*""")


class Link(NamedTuple):
    place: str
    ends: tuple[str, ...]
    """Two nodes, or one that is only said to exist."""


@dataclass(frozen=True)
class Drawing:
    links: tuple[Link, ...]
    labels: dict[str, str] = field(default_factory=dict)
    """By node, where the format has labels beside ids."""
    header: int = 0
    """How many of the links are a header and its title, unless they turn out to name agents."""


def read_drawing(path: Path) -> Drawing:
    text, suffix = unfenced(read_text(path)), path.suffix.lower()
    start = text.lstrip()[:1]
    if not start:
        raise InputError(f"{path}: the file is empty; list one pair of agents on each line")
    if suffix in (".graphml", ".xml") or start == "<":
        return _markup(text, path, "GraphML")
    if suffix == ".gml" or re.search(r"^ *graph\s*\[", text, re.MULTILINE):
        return _markup(text, path, "GML")
    if suffix in (".json", ".yaml", ".yml") or start in "[{":
        return _document(read_document(path), str(path))
    return _edge_list(text, path)


def _markup(text: str, path: Path, kind: str) -> Drawing:
    if "<!ENTITY" in text:
        raise InputError(f"{path}: XML entities are not read; write their values out")
    try:
        if kind == "GraphML":
            graph = nx.parse_graphml(text.lstrip())
        else:
            # networkx refuses an edge that is listed twice, except in a multigraph.
            repeats = re.sub(r"\bmultigraph\s+\d", "", text)
            repeats = re.sub(r"(?m)^(\s*graph\s*\[)", r"\1 multigraph 1 ", repeats, count=1)
            graph = nx.parse_gml(repeats, label="id")
    except Exception as error:  # On a damaged file these readers raise errors of any type.
        raise InputError(
            f"{path}: not valid {kind} ({printable(str(error), 200)}); export it again"
        ) from None
    place = str(path)
    ends = [*((node,) for node in graph), *graph.edges()]
    labels = {_node(n, place): _label(data, place) for n, data in graph.nodes(data=True)}
    return Drawing(
        tuple(Link(place, tuple(_node(node, place) for node in pair)) for pair in ends),
        {node: label for node, label in labels.items() if label},
    )


def _node(given: Any, place: str) -> str:
    if not isinstance(given, str | int | float) or given in (float("inf"), float("-inf")):
        raise InputError(f"{place}: a node is {shown(given)}; expected an agent's name or number")
    return spell(given).strip()


def _label(data: Mapping[str, Any], place: str) -> str | None:
    given = next((data[k] for k in ("name", "label", "Label") if data.get(k) is not None), None)
    return None if given is None else _node(given, place)


def _document(data: Any, place: str) -> Drawing:
    if isinstance(data, list):
        data = {"edges": data}
    if not isinstance(data, Mapping):
        raise InputError(
            f"{place}: the content is {shown(data)}; expected a list of pairs, each agent's "
            'neighbours, or "nodes" and "edges"'
        )
    keys = [key for key in ("edges", "links") if key in data]
    if not keys:
        return Drawing(tuple(_adjacency(data, place)))
    links, labels = [], {}
    for number, node in enumerate(_items(data, "nodes", place)):
        at = f"{place}, node {number + 1}"
        label = _label(node, at) if isinstance(node, Mapping) else None
        name = _node(node.get("id", number) if isinstance(node, Mapping) else node, at)
        links.append(Link(at, (name,)))
        labels.update({name: label} if label else {})
    # Links may name a node by its label, when it has no id of its own.
    ids = {label: node for node, label in labels.items() if label not in labels}
    for number, edge in enumerate((e for key in keys for e in _items(data, key, place)), 1):
        at = f"{place}, edge {number}"
        links.append(Link(at, tuple(ids.get(end, end) for end in _pair(edge, at))))
    return Drawing(tuple(links), labels)


def _items(data: Mapping[str, Any], key: str, place: str) -> list[Any]:
    items = data.get(key, [])
    if not isinstance(items, list):
        raise InputError(f'{place}: "{key}" is {shown(items)}; expected a list')
    return items


def _pair(edge: Any, place: str) -> tuple[str, str]:
    if isinstance(edge, Mapping):
        edge = next(([edge[a], edge[b]] for a, b in _ENDS if a in edge and b in edge), None)
    elif isinstance(edge, list) and len(edge) == 3 and not isinstance(edge[2], str | list):
        edge = edge[:2]
    if not isinstance(edge, list) or len(edge) != 2:
        raise InputError(f'{place}: expected a pair such as [a, b], or "source" and "target"')
    return _node(edge[0], place), _node(edge[1], place)


def _adjacency(data: Mapping[Any, Any], place: str) -> Iterator[Link]:
    for key, given in data.items():
        at, node = f"{place}, under {shown(key)}", _node(key, place)
        yield Link(at, (node,))
        others = given if isinstance(given, list | Mapping) else [] if given is None else [given]
        yield from (Link(at, (node, _node(other, at))) for other in others)


def _edge_list(text: str, path: Path) -> Drawing:
    lines = ((f"{path}, line {n}", line) for n, line in enumerate(text.split("\n"), 1))
    rows = [(place, cells) for place, line in lines if any(cells := _cells(line, place))]
    for number, (_, header) in enumerate(rows[:10]):
        if (columns := _columns(header)) is not None:
            above = [
                Link(place, tuple(filter(None, cells))[:2]) for place, cells in rows[: number + 1]
            ]
            below = [
                _link(place, list(ends))
                for place, cells in rows[number + 1 :]
                if cells != header
                and (ends := tuple(cells[c] for c in columns if c < len(cells) and cells[c]))
            ]
            return Drawing((*above, *below), header=len(above))
    return Drawing(tuple(_link(place, list(filter(None, cells))) for place, cells in rows))


def _cells(line: str, place: str) -> list[str]:
    line = _REMARK.sub(lambda found: found[1] or "", line.replace("“", '"').replace("”", '"'))
    if line.strip('" ').lower().startswith("sep="):
        return []
    bare = re.sub(_QUOTED, "q", line)
    mark = next((m for m in "\t;|," if m in (bare.strip() if m == "\t" else bare)), None)
    if mark is None:
        cells = re.findall(rf"{_QUOTED}|\S+", line)
    else:
        try:
            cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{place}: {error}; give one pair of agents on each line") from None
    return [re.sub(r"""^(["'])(.*)\1$""", r"\2", cell.strip()).strip() for cell in cells]


def _columns(cells: list[str]) -> tuple[int, int] | None:
    """Where a header puts the two ends of an edge, or None if this row is no header."""
    words = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    sides = [re.sub(r"(?<=.)(node|agent|id|name)$", "", word) for word in words]
    for a, b in _ENDS:
        if a in sides and b in sides:
            return sides.index(a), sides.index(b)
    ends = [n for n, word in enumerate(words) if _END.fullmatch(word) and word[:1].isalpha()]
    return (ends[0], ends[1]) if len(ends) == 2 else None


def _link(place: str, cells: list[str]) -> Link:
    if len(cells) == 1:
        raise InputError(f"{place}: {shown(cells[0])} stands alone; give both ends of the edge")
    if len(cells) > 3 or (len(cells) == 3 and not readings(cells[2])):
        raise InputError(
            f"{place}: {shown(cells[2])} follows a pair; give two agents and at most a weight, "
            'quote names with spaces, or put the header "source,target" above further columns'
        )
    return Link(place, tuple(cells[:2]))
