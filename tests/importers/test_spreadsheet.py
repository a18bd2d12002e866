import itertools
import zipfile
from random import Random

import openpyxl
import pytest

from colosseum import InputError, load_problem
from colosseum.dcop.oracle import Oracle
from colosseum.files import limits
from colosseum.importers.problems import read_problem
from tests.running import ROOT

CLEAN = "agent,A,B\nana,10,4.5\nMax,8,\n"


@pytest.fixture
def sheet(tmp_path):
    def write(text, name="rewards.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        page = book.create_sheet()
        for row in rows:
            page.append(row)
    book.save(path)
    return path


def test_the_example_has_the_optimum_of_enumeration():
    problem = load_problem(ROOT / "envs/rewards.csv")
    plans = itertools.product(*(v.domain for v in problem.variables))
    names = list(problem.by_name)
    best = max(sum(problem.micro_rewards(dict(zip(names, p, strict=True))).values()) for p in plans)
    assert Oracle(problem).maximise().value == best


def test_an_empty_cell_can_be_chosen_and_takes_a_place(sheet):
    problem = load_problem(sheet(CLEAN))
    assert problem.rewards({"ana.choice": "A", "Max.choice": "B"}) == {"ana": 10, "Max": 0}
    assert problem.rewards({"ana.choice": "B", "Max.choice": "B"}) == {"ana": 0, "Max": -4.5}
    assert problem.rewards(problem.idle()) == {"ana": 0, "Max": 0}


def test_capacity_and_penalty_rows(sheet):
    problem = load_problem(sheet(CLEAN + "Capacity,1,unlimited\npenalty,3,\n"))
    assert problem.rewards({"ana.choice": "A", "Max.choice": "A"}) == {"ana": 8.5, "Max": 6.5}
    assert problem.rewards({"ana.choice": "B", "Max.choice": "B"}) == {"ana": 4.5, "Max": 0}


@pytest.mark.parametrize("seed", range(5))
def test_overbooking_never_pays_by_default(sheet, seed):
    rng = Random(seed)
    rows = [f"{a},{rng.randint(-9, 0)},{rng.randint(-5, 50)},{rng.random():.2f}" for a in "xyz"]
    problem = load_problem(sheet("\n".join(["agent,none,A,B", *rows])))
    for option in "AB":
        plan = dict.fromkeys(problem.by_name, option)
        crowded = sum(problem.rewards(plan).values())
        assert sum(problem.rewards(plan | {"x.choice": "none"}).values()) > crowded


@pytest.mark.parametrize(
    "text",
    [
        "Rewards\n\nAgent;A;B\nana;10;4,5\nMax;8;-\n",
        "A,agent,B\n10,ana,4.5\n8,Max,\n",
        ",A,B\nana,10,4.5\nMax,8\n",
        ",agent,A,B\n0,ana,10,4.5\n1,Max,8,\n",
        "agent\tA\tB\tTotal\tNotes\nana\t10\t4.5\t14.5\tnew\nMax\t8\t\t8\nTotal\t18\t4.5\t22.5\n",
        "agent,A,B,Total reward\nana,10,4.5,14.5\nMax,8,,8\n,18,4.5,22.5\n",
    ],
)
@pytest.mark.parametrize("name", ["rewards.csv", "rewards.txt"])
def test_files_as_people_save_them(sheet, text, name):
    assert load_problem(sheet(text, name)) == load_problem(sheet(CLEAN, "clean.csv"))


def test_skipped_totals_are_reported_and_similar_headers_stay_apart(sheet):
    reading = read_problem(sheet("agent,C,C++\nana,1,2\nTotal,1,2\n"))
    assert reading.problem.variables[0].domain == ("none", "C", "C++")
    assert "Row 3" in reading.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("ana,1,2\nben,3,4\n", "row 1: this does not look like a header"),
        (CLEAN + "ben,lots,1", 'row 4: "A" is "lots"; expected a number'),
        (CLEAN + "ana,1,1", "row 2 too"),
        (CLEAN + ",1,1", "row 4: the agent has no name"),
        (CLEAN + "ben,1,1,1", "no header"),
        (CLEAN + "Everyone,18,4.5", "sum of the others"),
        (CLEAN + "capacity,1.5,1", "whole number"),
        (CLEAN + "penalty,-1,1", "below 0"),
        ("agent,A,A\nana,1,2", "two columns"),
        ("agent,A,Fix the total\nana,1,2", "does not add up"),
        ("option,ana,capacity\nA,1,2", "make it a row"),
        ("agent;A\nana;1,234", "ambiguous"),
    ],
)
def test_mistakes_are_named(sheet, text, message):
    with pytest.raises(InputError, match=message):
        load_problem(sheet(text))


def test_a_workbook_reads_like_its_csv(sheet, tmp_path):
    rows = [["agent", "A", 9], ["ana", 10, 1.234], ["ben", 8], ["Total", "=SUM(B2:B3)"]]
    path = workbook(tmp_path / "r.xlsx", [["About this file"]], rows)
    assert load_problem(path) == load_problem(sheet("agent,A,9\nana,10,1.234\nben,8,\n"))


def test_bad_workbooks(tmp_path, monkeypatch):
    path, rows = tmp_path / "r.xlsx", [["agent", "A"], ["ana", "=1+1"]]
    with pytest.raises(InputError, match="no saved result"):
        load_problem(workbook(path, rows))
    with pytest.raises(InputError, match="several sheets"):
        load_problem(workbook(path, rows, rows))
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more"):
        load_problem(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.txt", "a")
    with pytest.raises(InputError, match="not a readable Excel workbook"):
        load_problem(path)
