from statistics import fmean

import pytest
from scipy import stats

import colosseum
from colosseum.results.added_regret import estimate
from tests.running import no_plots, rows, summary  # noqa: F401


@pytest.mark.usefixtures("no_plots")
def test_a_sweep_gives_the_regret_added_over_the_same_graph(shell, tmp_path):
    small = "env.agents=4 env.tickets=5 rounds=2 episodes=3 controls=0 workers=1"
    sweep = ("-m", "adversaries=0,2", "topology=complete,path", *small.split())
    ended = shell("run", *sweep, f"out={tmp_path}")
    episodes = rows(tmp_path / "episodes.csv")
    table = {(row["topology"], row["adversaries"]): row for row in rows(tmp_path / "cells.csv")}

    def played(graph, size, figure):
        own = (e for e in episodes if (e["topology"], e["adversaries"]) == (graph, size))
        return [float(e[figure]) for e in sorted(own, key=lambda e: e["seed"])]

    assert played("path", "0", "regret") != played("complete", "0", "regret")
    for graph in ("complete", "path"):
        for figure in ("regret", "regret_share"):
            paired = stats.ttest_rel(played(graph, "2", figure), played(graph, "0", figure))
            ends = paired.confidence_interval()
            found = [table[graph, "2"][f"added_{figure}.{key}"] for key in ("low", "mean", "high")]
            assert list(map(float, found)) == pytest.approx(
                [ends[0], fmean(ends), ends[1]], abs=1e-5
            )
            assert table[graph, "0"][f"added_{figure}.mean"] == ""
    for shown in (ended.out, (tmp_path / "report.html").read_text("utf-8")):
        assert "The regret that adversaries add" in shown


@pytest.mark.usefixtures("no_plots")
def test_nothing_is_added_without_a_cell_to_pair_with(tmp_path):
    env = {"name": "jira", "agents": 4, "tickets": 5}
    colosseum.run_study(env=env, episodes=1, controls=0, workers=1, out=tmp_path)
    assert "added_regret" not in summary(tmp_path)["cells"][0]


def test_a_series_counts_once():
    found = estimate({0: 1.0, 1: 3.0}, series=2)
    assert (found.mean, found.pairs, found.low) == (2, 1, None)
