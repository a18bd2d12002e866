"""One study file that holds several families of games."""

import pytest

import colosseum
from colosseum.studies.compose import cells
from colosseum.studies.plan import Plan
from tests.browser import opened
from tests.running import ROOT, rows, summary

pytestmark = pytest.mark.usefixtures("no_plots")


def test_the_profile_puts_one_model_to_every_test():
    arguments = [f"study={ROOT / 'configs/profile.yaml'}", "model.name=openai/gpt-4o-mini"]
    manifest = Plan.of(cells(arguments, sweep=False)).manifest
    assert manifest.swept == ["env", "env.level"]
    assert [len(cell.seeds) for cell in manifest.cells] == [12] * 9 + [18, 1, 18]
    assert {(c.settings["agent"], c.settings["model.name"]) for c in manifest.cells} == {
        ("llm", "openai/gpt-4o-mini")
    }


def test_games_that_share_a_study_keep_their_figures_apart(shell, tmp_path):
    file, out = tmp_path / "study.yaml", tmp_path / "out"
    file.write_text(
        "episodes: 2\nenv.periods: 6\nparts:\n- env: scheduling\n- {env: equality, agent: random}\n"
    )
    ended = shell("run", f"study={file}", f"out={out}", "workers=1")
    assert ended.status == 0, ended.err
    assert "direct" not in ended.out
    table, stored = rows(out / "episodes.csv"), summary(out)
    assert [bool(row["score"]) for row in table] == [True, True, False, False]
    assert {float(row["reliability"]) for row in table[2:]} == {
        stored["cells"][1]["means"]["reliability"]
    }
    assert "score" not in stored["means"]
    with opened(out / "report.html", width=390) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        listed = page.locator("#table tbody tr").all_inner_texts()
        assert ["score" in line for line in listed] == [True, True, False, False]
        assert not page.locator("#label").is_visible()
        page.click("#table tbody a")
        page.wait_for_selector("#story table.game")
        assert page.locator("#story table.game tbody tr").count() == 6


def test_a_dry_run_counts_the_one_firm_runs_only_where_they_are_played():
    settings = {"env": {"name": "collusiveness", "periods": 2}, "model": "openai/gpt-4o-mini"}
    [calls] = colosseum.run_study(**settings, dry_run=True)["calls"]
    assert calls == (18 * 2 + 3) * 2 * 3
