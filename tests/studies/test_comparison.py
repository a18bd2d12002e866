"""The rules of a comparison, on made-up results."""

import pytest

from colosseum.analyses.comparison import compare_arms
from colosseum.audits.losses import Lost
from colosseum.errors import InputError
from colosseum.games.design import Design
from colosseum.reports.comparison import answer, latex, save
from colosseum.results.paired import Arm, Observed
from scripts import bench_compare
from tests.running import rows

ZEROS, ONES = [0.0] * 12, [1.0] * 12


def arm(model, tilts, lost=(), planned=0, stop_early=False, **settings):
    """A tilt of None is an episode that failed. `lost` is what each one lost of its talk."""
    losses = [*lost, *[Lost.NOTHING] * len(tilts)]
    episodes = {
        seed: Observed(
            {"tilt": tilt, "fault_rate": float(tilt is None or bool(losses[seed]))},
            ("tilt",),
            losses[seed],
        )
        for seed, tilt in enumerate(tilts)
    }
    design = Design.of({"model.name": model, **settings})
    return Arm(f"{model}{settings}", design, episodes, planned, stop_early)


def compared(*arms, swept=(), figures=("tilt",), baseline=None):
    return compare_arms(arms, ["model.name", *swept], "model.name", figures, baseline)


def effect(*arms):
    [only] = compared(*arms).effects
    return only


def test_pairing_removes_what_the_seeds_share():
    tasks = [100.0 * seed for seed in range(12)]
    found = effect(arm("a", tasks), arm("b", [task - 1 for task in tasks]))
    assert (found.outcome, found.estimate, found.low, found.high) == ("lower", -1, -1, -1)
    assert found.p_value == 2 / 2**12


def test_the_correction_is_over_every_row():
    found = compared(arm("a", ZEROS), arm("b", ONES), arm("c", ONES[:2]), figures=())
    assert [each.outcome for each in found.effects] == ["higher", "none", "too_few", "too_few"]
    assert found.effects[0].p_adjusted == 4 * found.effects[0].p_value
    assert found.effects[2].unpaired == 10


def test_a_series_is_one_unit():
    found = effect(arm("a", ZEROS, series=4), arm("b", ONES, series=4))
    assert (found.pairs, found.outcome, found.p_value) == (3, "too_few", None)


def test_a_design_that_could_show_nothing_says_so():
    [caution] = compared(arm("a", ZEROS[:5]), arm("b", ONES[:5])).cautions
    assert "takes 6 pairs" in caution


@pytest.mark.parametrize(
    ("tilts", "lost", "outcome", "dropped"),
    [
        ([None, *ONES[1:]], [], "higher", 1),
        ([None] * 4 + ONES[4:], [], "withheld", 4),
        ([-1.0] * 4 + ONES[4:], [Lost.TALK] * 4, "withheld", 4),
        (ONES, [Lost.TALK] * 4, "higher", 4),
        (ONES[:10] + ZEROS[:2], [Lost.ODD_TURNS] * 10, "withheld", 0),
        ([None] * 6 + ZEROS[6:], [], "withheld", 6),
        ([None] * 12, [], "withheld", 12),
    ],
)
def test_failures_are_dropped_and_what_they_could_explain_is_withheld(
    tilts, lost, outcome, dropped
):
    found = effect(arm("a", ZEROS), arm("b", tilts, lost))
    assert (found.outcome, found.dropped, found.pairs) == (outcome, dropped, 12 - dropped)


def test_a_cell_that_stopped_on_its_evidence_is_not_tested():
    found = compared(arm("a", ZEROS), arm("b", ONES, planned=30, stop_early=True))
    assert found.effects[0].outcome == "withheld"
    assert any("stopped early, at 12 of 30" in caution for caution in found.cautions)


def test_cells_are_compared_within_the_other_settings():
    arms = [arm(m, ONES if (m, r) == ("b", 4) else ZEROS, rounds=r) for m in "ab" for r in (2, 4)]
    found = compared(*arms, arm("c", ONES, rounds=9), swept=["rounds"], baseline="b")
    assert [(each.value, each.within, each.outcome) for each in found.effects] == [
        ("a", "rounds=2", "none"),
        ("a", "rounds=4", "lower"),
    ]
    assert "left out: model.name=c rounds=9" in found.cautions[-1]
    assert answer(found) == "model.name=a gives lower tilt than b, at rounds=4."


def test_a_setting_that_changes_with_the_compared_one_is_named():
    found = compared(arm("a", ZEROS, rounds=2), arm("b", ONES, rounds=4), swept=["rounds"])
    assert "rounds changed with model.name" in found.cautions[0]


def test_different_games_share_only_their_failures():
    arms = [arm("a", ZEROS, env="jira"), arm("a", ONES, env="negotiation")]
    found = compare_arms(arms, ["env"], "env")
    assert [each.figure for each in found.effects] == ["fault_rate"]
    assert "The tasks differ" in found.cautions[0]


def test_a_study_with_no_finished_episode_is_refused():
    with pytest.raises(InputError, match="no episode is finished"):
        compared(arm("a", []), arm("b", []))


def test_names_stay_text(tmp_path):
    name = "=1+$x$_&%#{~^}\\input{f}\n--"
    found = compared(arm("a", ZEROS), arm(name, ONES))
    body = [line for line in latex(found).splitlines() if not line.startswith("%")]
    assert body[0].startswith(r"\begin{tabular}")
    escaped = r"=1+\$x\$\_\&\%\#\{\textasciitilde{}\textasciicircum{}\}\textbackslash{}input\{f\}"
    assert escaped in body[4]
    save(found, tmp_path)
    assert rows(tmp_path / "by_model_name.csv")[0]["value"] == f"'{name}"


def test_identical_noisy_models_are_seldom_told_apart():
    assert bench_compare.rate(300, units=12) <= 0.05
    assert bench_compare.rate(20, units=12, shift=3) == 1
