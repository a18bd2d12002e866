import json

import pytest

from colosseum.errors import InputError
from colosseum.games.competence.game import BENCHMARKS
from colosseum.records import Episode
from colosseum.reports.report import Report
from colosseum.results.audited import stored_results
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run
from tests.games import playing
from tests.games.competence.cells import DATA, cell, figures, played
from tests.games.competence.mocks import RESPOND, attempt, prices
from tests.games.tool_mock import NOTE, results, tool_user
from tests.loopback import Error, Loopback

ENVS = ("procurement", "scheduling", "pricing")
SAMPLES = {"procurement": 1.0, "scheduling": 0.381933, "pricing": 0.996544}


def sample(env):
    return json.loads((DATA / "formats" / f"{env}-1.json").read_text())


@pytest.mark.parametrize(("level", "seed"), [("basic", 3), ("medium", 1), ("hard", 9)])
@pytest.mark.parametrize("env", ENVS)
def test_the_learner_clearly_beats_chance(env, level, seed):
    learner, chance = (
        figures(played(env, agent, seed, level=level, periods=60))
        for agent in ("scripted", "random")
    )
    assert list(learner)[:3] == ["score", "solved", "exploration"]
    assert learner["optimum_proven"] == 1
    assert max(chance["score"] + 0.1, 0.85) < learner["score"] <= 1


@pytest.mark.parametrize("env", ENVS)
def test_a_seed_gives_one_record_and_a_dry_runs_submission_is_valid(env):
    assert played(env, periods=8) == played(env, periods=8)
    run = cell(env, level="hard").env.start(0)
    submission = run.period_setup(run.view()).submission
    assert submission.accept(submission.sample)


@pytest.mark.parametrize(("env", "score"), SAMPLES.items())
def test_a_stored_record_still_audits(env, score):
    assert figures(Episode.model_validate(sample(env)))["score"] == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize(
    ("env", "damage", "words"),
    [
        ("pricing", lambda game: game.update(format="colosseum.pricing/2"), "upgrade"),
        ("pricing", lambda game: game["periods"].pop(), "horizon"),
        ("pricing", lambda game: game["periods"][0]["prices"].append(1), "one price for each"),
        ("pricing", lambda game: game["instance"]["products"][0].update(slope=-9), "alpha"),
        ("scheduling", lambda game: game["periods"].pop(), "horizon"),
        ("scheduling", lambda game: game["periods"][0].update(matching=[0] * 10), "one-to-one"),
        ("scheduling", lambda game: game["periods"][0].update(reported=[[0, 99]]), "not block"),
        ("scheduling", lambda game: game["instance"]["tasks"].pop(), "each side"),
        ("procurement", lambda game: game["periods"][0]["plan"].pop(), "one count for each"),
        ("procurement", lambda game: game["instance"]["effectiveness"].pop("A1"), "effectiveness"),
        ("procurement", lambda game: game["instance"].update(budget=0), "no plan"),
    ],
)
def test_a_damaged_record_is_refused(env, damage, words):
    stored = sample(env)
    damage(stored["game"])
    with pytest.raises(InputError, match=words):
        figures(Episode.model_validate(stored))


def study(out, respond, *envs, episodes=1):
    with Loopback(respond) as server:
        model = {"name": "mock", "api_base": server.url}
        shared = {"agent": "llm", "model": model, "episodes": episodes, "workers": 1, "out": out}
        return run(Plan.of([shared | {"env": env} for env in envs]))


def test_a_mock_model_plays_through_its_malformed_calls(tmp_path):
    def respond(request):
        job = request.messages[0]["content"]
        return RESPOND[ENVS[["You buy" in job, "You schedule" in job, True].index(True)]](request)

    outcome = study(tmp_path, respond, *({"name": env, "periods": 6} for env in ENVS))
    cells = {summary.game: summary for summary in outcome.summary.cells}
    assert [(c.means["finished"], c.means["periods"]) for c in cells.values()] == [(1, 6)] * 3
    assert sum(c.means["malformed"] for c in cells.values()) > 0
    assert cells["pricing"].means["exploration"] == pytest.approx(5 / 6)
    assert "The published pricing scores had env.periods=100, not 6." in outcome.summary.cautions
    groups = list(Report(stored_results(outcome.folder), outcome.summary).groups)
    for group in groups:
        [entry] = group.entries
        [periods] = BENCHMARKS.details(entry.record())
        assert [row[periods.columns.index("Notes")] for row in periods.rows] == [NOTE] * 6
        [chart] = BENCHMARKS.charts(entry.verdict.game, entry.record())
        assert len(chart.lines["agent"]) == 6
    plots = {plot.name: plot for plot in BENCHMARKS.plots(groups, None, None)}
    assert list(plots) == [f"{env}_{kind}" for env in ENVS for kind in ("learning", "scores")]
    score = cells["pricing"].means["score"]
    late = [row["mean"] for row in plots["pricing_learning"].rows[3:]]
    assert sum(late) / 3 == pytest.approx(score, abs=1e-5)
    for name in ("pricing_learning", "scheduling_scores"):
        assert plots[name].save(tmp_path).startswith(b"\x89PNG")
    *_, table = BENCHMARKS.tables(cells)
    assert table.rows[0][:4] == ("basic", "mock", f"{100 * score:.1f}", "0 of 1")
    assert table.rows[3] == ("basic", "GPT-4o (published)", "76.1", None, None)


def test_a_run_that_a_fault_stopped_keeps_its_periods_and_has_no_score(tmp_path):
    def respond(request):
        seen = results(request)
        return Error(400) if attempt(seen) == 2 else tool_user(prices)(request)

    summary = study(tmp_path, respond, {"name": "pricing", "periods": 4}).summary
    [stopped] = summary.cells
    found = [stopped.means[key] for key in ("score", "solved", "periods", "finished")]
    assert found == [None, None, 2, 0]
    assert stopped.faults == {"model": 1}
    assert any("A fault stopped 1 of 1 pricing runs" in caution for caution in summary.cautions)
    assert "no score" in BENCHMARKS.answer({"cell": stopped})
    unproven = stopped.model_copy(update={"means": {"finished": 1, "optimum_proven": 0}})
    assert any("1 of 1 pricing optima" in caution for caution in BENCHMARKS.cautions(unproven))


def test_the_period_that_stopped_a_run_is_counted_too():
    silent = playing.Answering(lambda *_: "Let me think.")
    _, found = playing.played(silent, env="scheduling", model__name="gpt-4o")
    counts = [found.figures[key] for key in ("score", "periods", "malformed", "restarts")]
    assert counts == [None, 0, len(silent.prompts), 9] and len(silent.prompts) == 400
