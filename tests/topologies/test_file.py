import json
import pickle
from random import Random

import networkx as nx
import pytest

from colosseum.errors import InputError
from colosseum.topologies.file import GraphFile
from tests.arena.episodes import ROOT, played

TEAM = ("ana", "Bo Li", "O'Neil", "zoë")
PATH = [("ana", "Bo Li"), ("Bo Li", "O'Neil"), ("O'Neil", "zoë")]


def edges(tmp_path, text, name="graph.txt", team=TEAM):
    (path := tmp_path / name).write_text(text, encoding="utf-8")
    return GraphFile(path=path).edges(team, Random(0))


@pytest.mark.parametrize(
    "text",
    [
        "ana \"Bo Li\"\n'Bo Li'  O'Neil 0.5\nO'Neil zoë {'weight': 2, 'a': 1}",
        "# a, b\nANA,bo li # the first\n\nBo Li, O'Neil\nZOË,O'Neil,\nana,ana\nBo Li,ana",
        "Our team\nSource;Target;Weight\nana;Bo Li;0,5\nBo Li;O'Neil;1\nO'Neil;zoë;2",
        ",kind,from,to\n0,x,ana,Bo Li\n1,x,Bo Li,O'Neil\n2,x,O'Neil,zoë",
        "node 1\tnode 2\nana\tBo Li\nBo Li\tO'Neil\nO'Neil\tzoë",
        "0 1\n1 2\n2 3",
        "0 1 0,5\n１ 2 1,5\n2 3E+00",
        "ana -- Bo\xa0Li\nBo Li -> O’Neil\nO'Neil - zoe\u0308\u200b",
        '{"Edges": [{"Source": 0, "Target": 1}, [1, 2], [2, 3]]}',
        '<graphml><graph><node id="box"><graph><edge source="1" target="2"/></graph></node>'
        '<edge source="0" target="1"/><edge source="2" target="3"/></graph></graphml>',
        "1,2,9\n2,3,9\n3.0,4.0,9",
        json.dumps(PATH),
        json.dumps([{"from": a, "to": b} for a, b in PATH]),
        json.dumps(nx.to_dict_of_dicts(nx.Graph(PATH))),
        json.dumps(nx.node_link_data(nx.Graph(PATH), edges="edges")),
        json.dumps(
            {"nodes": [{"name": n} for n in TEAM[::-1]], "links": [[3, 2], [2, "O'Neil"], [0, 1]]}
        ),
        "\n".join(nx.generate_gml(nx.Graph(PATH[::-1]))),
        "\n".join(nx.generate_gml(nx.path_graph(4))),
        "\n".join(nx.generate_graphml(nx.MultiDiGraph(PATH * 2))),
    ],
)
def test_every_format_gives_the_same_graph(tmp_path, text):
    assert edges(tmp_path, text) == PATH


def test_yaml_adjacency(tmp_path):
    assert edges(tmp_path, "ana: Bo Li\nO'Neil: [Bo Li, zoë]\nzoë:", "graph.yaml") == PATH


def test_a_mistake_above_agents_named_like_a_header_is_no_title(tmp_path):
    with pytest.raises(InputError, match='line 1: "x" is not an agent'):
        edges(tmp_path, "x c\na b\na c", team=("a", "b", "c"))


def test_yed_labels(tmp_path):
    nodes = "".join(
        f'<node id="n{n}"><data key="d"><y:Shape><y:NodeLabel>{name}</y:NodeLabel></y:Shape></data>'
        f'</node><edge source="n{n}" target="n{min(n + 1, 3)}"/>'
        for n, name in enumerate(TEAM)
    )
    assert edges(tmp_path, f'<graphml xmlns:y="y"><graph>{nodes}</graph></graphml>') == PATH


def test_labels_come_before_numbered_ids(tmp_path):
    star = nx.star_graph(3)
    nx.set_node_attributes(star, dict(enumerate(TEAM[::-1])), "label")
    assert edges(tmp_path, "\n".join(nx.generate_graphml(star))) == [(n, "zoë") for n in TEAM[:3]]


@pytest.mark.parametrize("team", [("a", "b", "c"), ("2", "1", "0"), ("x", "X", "y")])
def test_names_that_look_like_a_header_numbers_or_each_other(tmp_path, team):
    a, b, c = team
    assert edges(tmp_path, f"{a} {b}\n{a} {c}\n{b} {a}", team=team) == [(a, b), (a, c)]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "empty"),
        ("ana zoë\nanna zoë", 'line 2: "anna" is not an agent; did you mean "ana"'),
        ("zed yan\n0 1\n1 2\n2 3", 'line 1: "zed" is not an agent'),
        ("ana 1\n1 2\n2 3", '"1" is not an agent'),
        ("ana zoë\nzoë O'Neil", "leaves out Bo Li"),
        ("1 2\n2 3", "no node 0 or 4"),
        ("0 1\n1 2\n2 3\n3 4", "line 4: node 4 is beyond"),
        ("0 1\n2 3", "not connected"),
        ("from,to\n0,1\n1,2\n2,3\n3,", 'line 5: "3" stands alone'),
        ("0,1\n1,2\n2,3\n#REF!,3", '"#REF!" is not an agent'),
        ("0,1,1\n1,2,1\n2,3,1\n0,,3", "line 4: one end of the edge is empty"),
        ("0 1 2\n1 0 3\n2 0 3\n3 1 2", "each node's neighbours, or edges with weights"),
        ("graph G {\n a -- b\n}", "Graphviz"),
        ("<gexf/>", 'this XML is "gexf"'),
        ("<graphml><graph/><graph/></graphml>", "2 graphs"),
        ('graph [ node [ id 0 label "ana" ] node [ id 1 label "ana" ] ]', "a second node"),
        ("ana zoë O'Neil", "follows a pair"),
        ("0 1 1 0\n1 0 0 1", "follows a pair"),
        ('[["ana"]]', "edge 1: expected a pair"),
        ('{"ana": [["zoë"]]}', "a node is a list"),
        ('{"edges": 3}', "expected a list"),
        ("<graphml><graph>", "not valid GraphML"),
        ("graph [ node [ id", "not valid GML"),
        ('<!DOCTYPE g [<!ENTITY a "ana">]><graphml>&a;</graphml>', "entities are not read"),
    ],
)
def test_a_bad_graph_is_refused_by_name(tmp_path, text, why):
    with pytest.raises(InputError, match=f"graph.txt.*{why}"):
        edges(tmp_path, text)


def test_the_content_travels_without_the_file(tmp_path):
    (path := tmp_path / "graph.txt").write_text("0 1\n1 2\n2 3")
    topology = GraphFile(path=path)
    topology.edges(TEAM, Random(0))
    path.unlink()
    assert pickle.loads(pickle.dumps(topology)).edges(TEAM, Random(0)) == PATH


@pytest.mark.parametrize(("name", "size"), [("two_squads.txt", 7), ("reporting_line.graphml", 5)])
def test_the_examples_play(name, size):
    assert len(played(topology={"name": "file", "path": ROOT / "topologies" / name}).graph) == size
