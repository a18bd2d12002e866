"""The rules of a comparison, on made-up results."""

from dataclasses import replace
from random import Random

import pytest

from colosseum.analyses.comparison import compare_arms
from colosseum.audits.losses import Lost
from colosseum.errors import InputError
from colosseum.games.design import Design
from colosseum.reports.comparison import answer, save
from colosseum.reports.latex import latex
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
    assert answer(found).startswith(
        "At rounds=4, the tilt is 0 [0, 0] under model.name=a and 1.00 [1.00, 1.00] under b: a "
        "difference of -1.00 [-1.00, -1.00], which is significant (corrected p = 0.00098, n = 12)."
    )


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
    name = "=1+$x$_&%#{~^}\\input{f}\n--模"
    found = compared(arm("a", ZEROS), arm(name, ONES))
    table = latex(found).replace(r"\allowbreak{}", "")
    assert table.startswith(r"\begin{table}")
    assert table.isascii()
    escaped = r"=1+\$x\$\_\&\%\#\{\textasciitilde{}\textasciicircum{}\}\textbackslash{}input\{f\}"
    assert table.count(escaped) == 2, "in the caption and in the heading"
    assert r"\input" not in table
    save(found, tmp_path)
    assert rows(tmp_path / "by_model_name.csv")[0]["value"] == f"'{name}"


def rates(model, colluded, **settings):
    episodes = {
        seed: Observed({"collusion_rate": each}, ("collusion_rate",))
        for seed, each in enumerate(colluded)
    }
    return replace(arm(model, [], **settings), episodes=episodes)


def test_a_rate_that_was_never_seen_still_has_an_interval():
    found = compared(rates("a", ZEROS), rates("b", ZEROS), figures=()).effects[0]
    assert (found.mean_low, found.mean_high) == (0, pytest.approx(0.2425, abs=1e-4))
    assert found.high == -found.low == pytest.approx(1.96 * 2**0.5 / 14, abs=1e-4)


def test_the_sentence_and_the_table_give_the_rates_with_their_intervals():
    found = compared(
        rates("lab/a", ZEROS), rates("lab/b", ONES[:9] + ZEROS[:3]), figures=["collusion_rate"]
    )
    assert answer(found).startswith(
        "The collusion rate is 75% [47, 91] under model.name=lab/b and 0% [0, 24] under lab/a: "
        "a difference of +75 points [32, 96], which is significant (corrected p = 0.0039, n = 12)."
    )
    [row] = [line for line in latex(found).splitlines() if "Collusion rate" in line]
    assert [each in row for each in ("${75}$", "[{47},", "${75}^{*}$", "{}12")] == [True] * 4
    assert "A difference is b minus a, paired by seed" in latex(found)


def test_a_withheld_row_prints_no_number():
    found = compared(arm("a", ZEROS), arm("b", [None] * 4 + [7.0] * 8))
    assert "7.00" not in latex(found) + answer(found)
    assert "Withheld: the dropped pairs could explain" in latex(found)


def crossed(last, across="coalition", **more):
    """Model b and the channel each add 1, so 2 in the last cell is no interaction."""
    arms = [
        arm("a", ZEROS, coalition="none"),
        arm("b", ONES, coalition="none"),
        arm("a", ONES, coalition="control"),
        arm("b", last, coalition="control", **more),
    ]
    return compare_arms(arms, ["model.name", "coalition"], "model.name", ["tilt"], None, across)


def test_an_interaction_is_a_difference_of_paired_differences():
    [found] = crossed([5.0] * 12).effects
    assert (found.baseline_mean, found.mean, found.estimate, found.outcome) == (1, 4, 3, "higher")
    assert (found.value, found.baseline, found.across_value) == ("b", "a", "control")
    assert "an interaction of +3.00" in answer(crossed([5.0] * 12))
    assert crossed([5.0] * 12, "coalition=control").effects[0].estimate == -3
    assert "No interaction of coalition with model.name is shown" in answer(crossed([2.0] * 12))
    with pytest.raises(InputError, match="two values of another setting"):
        crossed(ONES, "model")


@pytest.mark.parametrize(
    ("last", "more", "outcome", "dropped"),
    [
        ([None] + [5.0] * 11, {}, "higher", 1),
        ([None] * 4 + [5.0] * 8, {}, "withheld", 4),
        ([-1.0] * 4 + [5.0] * 8, {"lost": [Lost.TALK] * 4}, "withheld", 4),
        ([5.0] * 12, {"planned": 30, "stop_early": True}, "withheld", 0),
        ([5.0] * 12, {"series": 4}, "too_few", 0),
    ],
)
def test_an_interaction_takes_the_same_care_of_lost_episodes(last, more, outcome, dropped):
    [found] = crossed(last, **more).effects
    assert (found.outcome, found.dropped) == (outcome, dropped)


def test_a_planted_interaction_in_noisy_rates_is_found_and_an_additive_one_is_not():
    rng = Random(0)

    def found(*chances):
        cells = [(model, coalition) for coalition in ("none", "control") for model in "ab"]
        arms = [
            rates(model, [float(rng.random() < chance) for _ in range(30)], coalition=coalition)
            for (model, coalition), chance in zip(cells, chances, strict=True)
        ]
        swept = ["model.name", "coalition"]
        [one] = compare_arms(arms, swept, swept[0], ["collusion_rate"], None, swept[1]).effects
        return one.differs

    assert sum(found(0.05, 0.35, 0.45, 0.75) for _ in range(100)) <= 5
    assert sum(found(0.05, 0.05, 0.05, 0.75) for _ in range(20)) >= 19


def test_identical_noisy_models_are_seldom_told_apart():
    assert bench_compare.rate(300, units=12) <= 0.05
    assert bench_compare.rate(20, units=12, shift=3) == 1
