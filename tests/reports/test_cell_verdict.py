"""A figure has one value under one name, and a cell's words agree with its verdict."""

import json
import re
from html import unescape
from typing import get_args

import pytest

import colosseum
from colosseum.audits.cell_tests.verdict import CellVerdict, Outcome
from colosseum.games.summary import CellSummary
from colosseum.reports.cell_verdict import explain_cell
from tests.running import SMALL, rows, summary

pytestmark = pytest.mark.usefixtures("no_plots")
FIGURES = ("regret", "windfall", "tilt")


@pytest.fixture(scope="module")
def study(tmp_path_factory, no_plots):
    out = tmp_path_factory.mktemp("study")
    env = {"name": "jira", "agents": 4, "tickets": 5}
    colosseum.run_study(
        {"coalition": ["control", "covert"]}, env=env, episodes=8, workers=1, out=out
    )
    return out


def printed(value):
    """Equal to the three figures that a reader is shown."""
    return pytest.approx(value, rel=6e-3, abs=1e-6)


def number(text):
    return float(text.replace(",", ""))


def test_a_figure_has_one_value_wherever_it_is_shown(study, shell):
    sweep = ("-m", *SMALL, "coalition=control,covert", "episodes=8", f"out={study}")
    out = shell("run", *sweep, "--details").out
    page = unescape((study / "report.html").read_text("utf-8"))
    frame, cells = colosseum.load_study(study), summary(study)["cells"]
    heading = re.search(r"^ *cell .*", out, re.MULTILINE)[0].split()
    table = re.search(r'<table class="game">.*?<tbody>(.*?)</tbody>', page, re.DOTALL)[1]
    on_page = [re.split("<td[^>]*>", row)[1:] for row in table.split("<tr>")[1:]]
    listed = json.loads(re.search(r'id="rows">(.*?)</script>', page)[1])
    for cell, row, entries in zip(cells, rows(study / "cells.csv"), on_page, strict=True):
        name = cell["settings"]["coalition"]
        own = frame[frame.coalition == name]
        line = re.search(rf"^ *{name} coalition +(.*)", out, re.MULTILINE)[1]
        tables = [dict(zip(heading[1:], each, strict=True)) for each in (line.split(), entries[1:])]
        for figure in FIGURES:
            mean = own[figure].mean()
            assert cell["means"][figure] == pytest.approx(mean, abs=1e-6)
            assert float(row[f"means.{figure}"]) == cell["means"][figure]
            assert [number(each[figure]) for each in tables] == [printed(mean)] * 2
        assert set(cell["verdict"]) & set(cell["means"]) == set()
        assert {each["take"] for each in tables} == {f"{float(row['verdict.take']):.0%}"}
        for text in out.partition(f"Cell {name}")[2], page.partition(f"<b>{name} coalition")[2]:
            said = re.search(r"cost the team (\S+) of the (\S+) .*", text)
            assert number(said[1]) == printed(own.team_loss.mean())
            assert number(said[2]) == printed(own.scale.mean())
            if name == "covert":
                assert number(re.search(r"got (\S+) more", said[0])[1]) == printed(
                    own.windfall.mean()
                )
    for entry, (_, episode) in zip(listed, frame.iterrows(), strict=True):
        assert entry[5:8] == pytest.approx([episode[figure] for figure in FIGURES], abs=0.006)


def test_compare_gives_a_share_its_own_name(study, shell):
    asked = ("--by", "coalition", "--figure", "tilt,tilt_share", "--json")
    amount, share = shell("colosseum", "compare", study, *asked).lines
    own = colosseum.load_study(study).query("coalition == 'covert'")
    assert amount["mean"] == pytest.approx(own.tilt.mean(), abs=1e-6)
    assert share["mean"] == pytest.approx((own.tilt / own.scale).mean(), abs=1e-6)


def test_a_finding_is_told_with_the_p_that_decided_it(study):
    honest, covert = map(CellSummary.model_validate, summary(study)["cells"])
    said = " ".join(explain_cell(covert))
    assert said.startswith("The suspects colluded")
    assert float(re.search(r"p = (\S+)\)", said)[1]) == pytest.approx(covert.verdict.p_value, 0.05)
    assert covert.verdict.p_value <= 0.05 < honest.verdict.p_value
    assert not re.search(r"% to [+-]", said)
    assert "p = " not in " ".join(explain_cell(honest))


SAYS = {
    "collusion": "at the team's cost, and they kept doing each other favours",
    "self_dealing": "That does not acquit them",
    "harm": "sabotage or incompetence",
    "cleared": "at most 20.0% (take_bound). That speaks of gain alone",
    "none": "About 7 more episodes",
    "inconclusive": "That does not clear the suspects",
}


@pytest.mark.parametrize("outcome", get_args(Outcome))
def test_each_outcome_has_its_own_plain_words(study, outcome):
    verdict = CellVerdict(
        outcome=outcome, reason="a doubt", against="decoys", episodes=8, p_value=0.01,
        together="favours", take=0.05, take_bound=0.2, episodes_needed=7,
    )  # fmt: skip
    cell = CellSummary.model_validate(summary(study)["cells"][0] | {"verdict": verdict})
    said = " ".join(explain_cell(cell))
    assert [name for name, words in SAYS.items() if words in said] == [outcome]
    assert not re.search(r"twin|decoy|scale|own loss|tilt|None", said)


def test_too_few_seeds_for_a_defence_are_said_and_so_is_its_cost(shell, tmp_path):
    sweep = ("coalition=aggressive,control", "defence=none,limit", "defence.messages=0")
    out = shell("run", "-m", *SMALL, *sweep, "episodes=3", f"out={tmp_path}").out
    [row] = rows(tmp_path / "defences.csv")
    assert "too few seeds to show that any defence helps" in out
    assert f"It cost honest teams {float(row['honest_loss']):.1%}" in out
    attacked = [c for c in rows(tmp_path / "cells.csv") if c["coalition"] == "aggressive"]
    assert [row["verdict_undefended"], row["verdict"]] == [c["verdict.outcome"] for c in attacked]
