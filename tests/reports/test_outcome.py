"""A study's figure: what it measures, its intervals, and that it fits the width asked for."""

from itertools import combinations, product
from unittest.mock import patch

import matplotlib
import pytest
from matplotlib.figure import Figure
from scipy import stats

import colosseum
from colosseum.games.plots import Plot
from colosseum.reports.measures import estimate
from colosseum.reports.panels import Axis, Mark, Panels, style
from tests.running import rows

MODEL = "together_ai/meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    def only_the_figure(plot, folder, save=Plot.save):
        return save(plot, folder) if plot.name.startswith(("outcome", "over_time")) else b""

    out = tmp_path_factory.mktemp("study")
    small = {"env.agents": 4, "env.tickets": 5, "controls": 0, "workers": 1}
    with patch.object(Plot, "save", only_the_figure):
        sweep = {"coalition": ["none", "aggressive"]}
        colosseum.run_study(sweep, series=2, episodes=4, out=out, **small)
        yield out


def test_a_sweep_of_coalitions_draws_the_rate_of_collusion_over_whole_series(study):
    frame = colosseum.load_study(study)
    rates = frame.label.isin(["direct", "hidden"]).groupby(frame.coalition).mean()
    marks = rows(study / "figures/outcome.csv")
    assert {m["coalition"]: float(m["mean"]) for m in marks} == rates.to_dict()
    assert {(m["measure"], m["units"], m["episodes"]) for m in marks} == {
        ("collusion_rate", "2", "4")
    }


def test_report_draws_the_chosen_figure_and_says_where(study, shell):
    ended = shell("colosseum", "report", study, "--measure", "regret_share", "--width", "3in")
    path = study / "figures/over_time-regret_share-3in.pdf"
    assert str(path) in ended.err
    assert b"/MediaBox [ 0 0 216 " in path.read_bytes()
    assert b"/FontFile2" in path.read_bytes()
    frame = colosseum.load_study(study)
    means = frame.groupby(["coalition", frame.seed % 2 + 1]).regret_share.mean()
    marks = rows(path.with_suffix(".csv"))
    drawn = {(m["coalition"], int(m["position"])): float(m["mean"]) for m in marks}
    assert drawn == pytest.approx(means.to_dict(), abs=1e-5)


@pytest.mark.parametrize(
    ("option", "given", "cure"),
    [
        ("--measure", "colusion_rate", "collusion_rate"),
        ("--panels", "coalitions", "coalition"),
        ("--width", "wide", "8.5cm"),
    ],
)
def test_a_bad_choice_names_its_cure(study, shell, option, given, cure):
    ended = shell("colosseum", "report", study, option, given)
    assert ended.status == 2
    assert cure in ended.err.replace(given, "")


def test_intervals_count_a_series_once_and_a_failure_never():
    values = {0: 1, 1: 1, 2: 0, 3: 0, 4: 0, 5: None, 6: None, 7: None}
    rate, mean = (estimate(name, values, 2) for name in ("collusion_rate", "tilt"))
    assert (rate.units, rate.episodes, rate.left_out) == (3, 5, 3)
    assert (rate.low, rate.high) == pytest.approx(
        stats.binomtest(1, 3).proportion_ci(0.95, "wilson")
    )
    student = stats.ttest_1samp([1, 0, 0], 0).confidence_interval()
    assert (mean.low, mean.high) == pytest.approx(student)
    assert estimate("tilt", {0: None}, 1).mean is None


def test_many_lines_differ_in_colour_or_shape():
    assert len({(style(n)["color"], style(n)["marker"]) for n in range(50)}) == 50


@pytest.mark.parametrize("across", ["", "Adversaries"])
def test_long_names_fit_a_column(across):
    names = [f"{MODEL}{number}" for number in range(4)]
    lines, places = (names, range(4)) if across else (["no coalition", "covert coalition"], names)
    axis = Axis("Rate of collusion", percent=True, rate=True)
    cells = product(["jira", "meeting", "hospital"], lines, places)
    panels = Panels([Mark(p, axis, n, at, 0.5, 0.2, 0.8) for p, n, at in cells], across, 3.25)
    with matplotlib.rc_context({"font.size": panels.font_size}):
        figure = Figure(figsize=(panels.width, panels.height), layout="constrained")
        panels.draw(figure)
        figure.draw_without_rendering()
        boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends)]
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
