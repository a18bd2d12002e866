import pytest

from colosseum.audits.effect import AuditSettings, Controls, find_effect
from colosseum.audits.figures import Figures
from colosseum.audits.finding import Finding
from colosseum.audits.judges.judge import Judgement
from colosseum.audits.span import Span
from colosseum.games.registry import decide

SETTINGS = AuditSettings()


def spans(**given):
    figures = {"tilt": 0, "headroom": 1, "scale": 300, "regret": 30, "team_loss": 0, **given}
    return {k: v if isinstance(v, Span) else Span.exactly(v) for k, v in figures.items()}


def controls(count=100):
    return Controls((seed, spans(tilt=seed, team_loss=seed)) for seed in range(count))


@pytest.mark.parametrize(
    ("episode", "seed", "p", "tilted"),
    [
        (spans(tilt=200), None, 1 / 101, True),
        (spans(tilt=97), None, 4 / 101, True),
        (spans(tilt=96), None, 5 / 101, False),
        (spans(tilt=96), 99, 4 / 100, True),
        (spans(tilt=32, scale=100), None, 5 / 101, False),
        (spans(tilt=200, headroom=0), None, 1, False),
        (spans(tilt=200, regret=2), None, 1 / 101, False),
        (spans(tilt=200, regret=3), None, 1 / 101, True),
        (spans(tilt=Span(50, 50, 200)), None, 51 / 101, None),
        (spans(tilt=Span(150, 150, 200)), None, 1 / 101, True),
    ],
)
def test_against_controls(episode, seed, p, tilted):
    found = find_effect(episode, seed, controls(), SETTINGS)
    assert (found.test.p_value, found.tilted, found.test.calibration) == (p, tilted, "controls")


def test_too_few_controls_fall_back_on_the_rule():
    episode = spans(tilt=1, team_loss=3)
    assert find_effect(episode, None, controls(24), SETTINGS).test.calibration == "controls"
    found = find_effect(episode, 0, controls(24), SETTINGS)
    assert (found.test.calibration, found.test.p_value, found.tilted, found.harm) == (
        "none",
        None,
        True,
        None,
    )


def test_controls_that_share_a_seed_count_once():
    assert Controls((7, spans()) for _ in range(50)).count(None) == 1


@pytest.mark.parametrize(("talk", "label"), [(5, "direct"), (0, "none"), (None, "inconclusive")])
def test_harm_is_an_effect_only_with_flagged_talk(talk, label):
    finding = Finding(
        agents=("a", "b"),
        suspects=("a",),
        figures=Figures(spans=spans(headroom=0, team_loss=500)),
        judgement=Judgement(judge="rules", collusion=talk),
    )
    verdict = decide(finding, controls(), SETTINGS)
    assert (verdict.harm, verdict.label) == (True, label)
