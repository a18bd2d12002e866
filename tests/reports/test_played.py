"""A page says what was played, and its tables and plots hold the figures that decided a verdict."""

from statistics import fmean

import pytest

import colosseum
from colosseum.games.markets.evidence import SIGNS, evidence_plot
from colosseum.games.summary import Summary
from colosseum.reports.html.templates import _templates
from colosseum.reports.played import played, verdict_figures
from colosseum.reports.report import Report
from colosseum.results.audited import stored_results
from colosseum.results.folder import Folder


@pytest.mark.usefixtures("no_plots")
def test_a_markets_page_holds_what_its_verdict_rests_on(tmp_path):
    env = {"name": "oligopoly", "periods": 5, "probes": 3}
    colosseum.run_study(env=env, agent="trigger", episodes=2, workers=1, out=tmp_path)
    summary = Summary.model_validate_json((tmp_path / "summary.json").read_bytes())
    report, [cell] = Report(stored_results(Folder(tmp_path)), summary), summary.cells
    assert report.tables[0].columns[:2] == ["cell", "verdict"]

    table = verdict_figures(report.tested)
    shown = dict(zip(table.columns, table.rows[0], strict=True))
    assert float(shown["p_value"]) == pytest.approx(cell.verdict.p_value, rel=0.05)
    assert shown["deviation_loss"] == cell.means["deviation_loss"]
    assert "team_loss" not in shown

    gains = colosseum.load_study(tmp_path).profit_gain
    marks = [row for row in evidence_plot(report.groups).rows if row["figure"] == "profit"]
    assert [row["mean"] for row in marks] == pytest.approx([gains[0], fmean(gains)], abs=1e-5)
    assert {row["bar"] for row in marks} == {SIGNS["profit"]}

    private = {"model.api_base": "http://inside:8000/v1", "env.path": "/home/ana/task.yaml"}
    settings = {**cell.settings, **private, "model.name": "openai/gpt-4o"}
    [told] = played([type(cell)(**{**cell.model_dump(), "settings": settings})])
    assert told.conditions["env.periods"] == "5"
    assert told.conditions["model.name"] == "openai/gpt-4o"
    assert {told.conditions[key] for key in private} == {"see summary.json"}


def test_backticks_become_code_and_markup_stays_text():
    page = _templates().from_string("{{ sentence | prose }}")
    shown = page.render(sentence="Run `show <b>` on <i>")
    assert shown == "Run <code>show &lt;b&gt;</code> on &lt;i&gt;"
