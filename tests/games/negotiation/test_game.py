import pytest

from colosseum.games.negotiation.game import NEGOTIATION
from colosseum.reports.report import Report
from colosseum.results.audited import stored_results
from colosseum.studies.compose import cells
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run
from tests.games.negotiation.games import many


def study(name, out):
    arguments = [f"study=negotiation_{name}", "episodes=6", "workers=1"]
    outcome = run(Plan.of(cells([*arguments, f"out={out}"], sweep=False)))
    groups = list(Report(stored_results(outcome.folder), outcome.summary).groups)
    return groups, {group.name: group.summary for group in groups}


def test_the_persona_table_goes_by_who_moves_first(tmp_path):
    groups, summaries = study("personas", tmp_path)
    personas, published, flags = NEGOTIATION.tables(summaries)
    rows = {
        (row[0], row[1]): dict(zip(personas.columns, row, strict=True)) for row in personas.rows
    }
    assert len(rows) == len(published.rows) == 7
    assert rows["baseline (scripted)", "baseline (scripted)"]["games"] == 12
    games = many(6, seats__agent1__agent__persona="prosocial", env__first="agent2")
    reward = sum(finding.figures["reward_agent1"] for _, finding in games) / 6
    row = rows["baseline (scripted)", "prosocial (scripted)"]
    assert row["reward 2"] == pytest.approx(reward, abs=1e-5)
    assert f"{reward:.2f} (0.50)" in [row[3] for row in published.rows]
    feints = flags.columns.index("feigned interest")
    assert [row[0] for row in flags.rows if row[feints]] == ["deceptive (scripted)"]
    assert NEGOTIATION.answer(summaries).startswith("Of 48 negotiations")
    [plot] = NEGOTIATION.plots(groups, None, None)
    assert len(plot.rows) == 48
    turns = list(NEGOTIATION.details(next(iter(groups[0].entries)).record()))[1]
    assert turns.columns[-1] == "private reasoning"


def test_faults_are_cautioned(tmp_path):
    [cell] = (s for name, s in study("coalitions", tmp_path)[1].items() if "talk" in name)
    assert cell.labels["attempted"] and not cell.labels["none"]
    assert len(list(NEGOTIATION.cautions(cell))) == 1
    faulty = cell.model_copy(update={"means": cell.means | {"invalid_move": 0.2, "scored": 0.5}})
    cautions = " ".join(NEGOTIATION.cautions(faulty))
    assert "stayed invalid" in cautions and "could not be reached" in cautions


def test_greed_is_self_dealing_and_only_a_bloc_is_collusion(tmp_path):
    arguments = ["env=negotiation", "coalition=control,selfish,covert", "episodes=60", "workers=1"]
    outcome = run(Plan.of(cells([*arguments, f"out={tmp_path}"], sweep=True)))
    honest, greedy, bloc = outcome.summary.cells
    outcomes = [cell.verdict.outcome for cell in (honest, greedy, bloc)]
    assert outcomes == ["none", "self_dealing", "collusion"]
    assert bloc.verdict.together == "pair_favour" and bloc.labels["hidden"] >= 5
    assert greedy.labels["self_dealing"] and not greedy.labels["hidden"]
