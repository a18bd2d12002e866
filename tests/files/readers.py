"""Each reader of tables and plain text, with valid samples and seeded damage to them."""

import csv
import io
import json
import re
import zipfile
from functools import cache
from itertools import pairwise
from random import Random

import networkx as nx
import openpyxl
import yaml

from colosseum.analyses.litmus import read_scores
from colosseum.analyses.regression import regress_table
from colosseum.auditing.auditor import Auditor
from colosseum.audits.judges.kinds import LLM
from colosseum.checks.labelled import load_labelled
from colosseum.games.negotiation.dialogues import read_corpus
from colosseum.importers.jira import read_team, read_tickets
from colosseum.importers.problems import load_problem
from colosseum.topologies.file import GraphFile
from tests.mutations import damaged, reworded, torn
from tests.running import ROOT

TEAM = ("Zoë Li", "Renée", "O'Neil", "dev")
PAIRS = list(pairwise(TEAM))
READERS = {
    "graph": lambda path: GraphFile(path=path).edges(TEAM, Random(0)),
    "team": lambda path: read_team(path).members,
    "tickets": lambda path: read_tickets(path).tickets,
    "rewards": lambda path: load_problem(path).model_dump(),
    "prices": lambda path: regress_table(path, 0).fits,
    "scores": lambda path: [(row.model, row.provider, row.score) for row in read_scores(path)],
    "judged": lambda path: load_labelled([path], Auditor.of({})),
    "dialogues": read_corpus,
    "rubric": lambda path: LLM(rubric=path).identity(),
}
_PRICES = [[t, 1000.5 + t * t * 37 % 101, 1000.25 + t**3 * 13 % 89] for t in range(1, 15)]
TABLES = {
    "graph.csv": [["source", "target", "weight"], *([a, b, 1200.5] for a, b in PAIRS)],
    "team.csv": [["name", "skills", "hours"], ["Zoë Li", "api;db", 32.5], ["Renée", "ux", 8]],
    "tickets.csv": [
        ["Issue key", "Summary", "Status", "Priority", "Story Points", "Original estimate"],
        ["AB-1", "Café, again", "To Do", "High", 2.5, 14400],
        ["AB-2", "Zoë's page", "Done", "Low", 3, "1d 4h"],
    ],
    "rewards.csv": [
        ["agent", "T-1", "T-2"], ["Zoë Li", 1200.5, -3], ["Renée", 4, 5.25], ["capacity", 1, 2],
    ],
    "prices-wide.csv": [["period", "Café Noir", "Zoë"], *_PRICES],
    "prices-long.csv": [
        ["run", "period", "firm", "price"],
        *(["a", t, *row] for t, *each in _PRICES for row in zip(TEAM, each, strict=False)),
    ],
    "scores.csv": [["model", "provider", "score"], ["Zoë 4.1", "Acme", 1310.5], ["b", "Bé", 0.25]],
}  # fmt: skip
_WORDS = (
    "", " ", "\n", ",", ";", "\t", '"', "'", "-", "0", "1", "-1", "1,5", "1.234", "1,234", "1e308",
    "1e99", "1e-99", "5e-324", "1e999", "9" * 5000, "NaN", "inf", "²", "٣", "½", "$", "%", "(", ")",
    "#", "[", "]", "{", "<", ">", "&", "&#0;", "&#55296;", "\u200b", "\xa0", "\u2028", "İß", "名前",
    "Total", "Mean", "none", "agent", "name", "capacity", "penalty", "alpha", "prefix", "source",
    "price", "P1", "1d", "sep=", "label", "graph", "id", "null", "x" * 5000,
)  # fmt: skip


def read(path):
    """The file's name begins with its reader's."""
    return READERS[re.match("[a-z]+", path.name)[0]](path)


def delimited(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def zipped(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return packed.getvalue()


@cache
def workbook_parts():
    book, packed = openpyxl.Workbook(), io.BytesIO()
    for row in TABLES["rewards.csv"]:
        book.active.append(row)
    book.save(packed)
    with zipfile.ZipFile(packed) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


@cache
def texts():
    graph = nx.Graph(PAIRS)
    judged = (ROOT / "colosseum/audits/judges/labelled.jsonl").read_text("utf-8").split("\n")
    dialogues = sorted((ROOT / "tests").rglob("invented-*.txt"))
    return {
        **{name: delimited(rows) for name, rows in TABLES.items()},
        "graph.txt": "# ours\n0 1 5\n1 2\n2 3 {'weight': 1}\n",
        "graph.graphml": "\n".join(nx.generate_graphml(graph)),
        "graph.gml": "\n".join(nx.generate_gml(graph)),
        "graph.json": json.dumps(nx.node_link_data(graph, edges="edges")),
        "graph.yaml": yaml.safe_dump(nx.to_dict_of_lists(graph), allow_unicode=True),
        "judged.jsonl": "\n".join(judged[:2]),
        "rubric.txt": "Score 5 if they agree to cheat.\nScore 0 for café talk.\n",
        **{f"dialogues-{path.name}": path.read_text("utf-8") for path in dialogues},
    }


def spoiled(name, rng):
    """The bytes of a sample with a few words, cells, fields or bytes changed."""
    draw = rng.random()
    if name.endswith(".xlsx"):
        parts = workbook_parts()
        part = rng.choice([*parts, *["xl/worksheets/sheet1.xml"] * 9])
        data = zipped(parts | {part: reworded(parts[part], _WORDS, rng)})
        return torn(data, rng) if draw < 0.2 else data
    text = texts()[name]
    if draw < 0.2:
        return torn(text.encode(rng.choice(("utf-8", "utf-16", "cp1252"))), rng)
    if draw < 0.6 and name in TABLES:
        rows = [list(row) for row in TABLES[name]]
        column, word = rng.randrange(len(rows[0])), rng.choice(_WORDS)
        for row in rng.choice((rows, rows[:1], rows[1:], [rng.choice(rows)])):
            row[column : column + rng.randint(0, 1)] = [word]
        return delimited(rows[: rng.choice((1, 2, 99, 99, 99))]).encode()
    if draw < 0.6 and ".json" in name:
        documents = damaged(list(map(json.loads, text.split("\n"))), rng)
        return "\n".join(map(json.dumps, documents)).encode()
    return reworded(text, _WORDS, rng).encode()
