"""How often `colosseum compare` tells identical models apart, and how often it finds a real shift.

The models are simulated at the level of results: no episode is played.
Run from the project's root: python -m scripts.bench_compare [STUDIES]
"""

import sys
from random import Random

from colosseum.analyses.comparison import compare_arms
from colosseum.audits.losses import Lost
from colosseum.games.design import Design
from colosseum.results.paired import Arm, Observed

FIGURES = ("regret", "tilt", "windfall", "regret_gap", "advantage", "talk_score")
CASES = {
    "Identical": {},
    "Identical, three models": {"models": "abc"},
    "Identical, one figure": {"figures": ("tilt",)},
    "Identical, in series of three": {"series": 3},
    "Identical, 10% of episodes fail": {"failing": 0.1},
    "Identical, but one fails whenever its tilt is high": {"censored": True},
    "Tilt is higher by 1 standard deviation": {"shift": 1.0},
    "Tilt is higher by 2": {"shift": 2.0},
}


def arm(rng, name, tasks, series, shift, failing, censored):
    """Noise is skewed, with a deviation of 1. A series shares half of its variance."""
    episodes, habits = {}, {}
    for seed, task in enumerate(tasks):
        if seed % series == 0:
            habits = {figure: rng.expovariate(1) for figure in FIGURES}
        noise = {figure: (habits[figure] + rng.expovariate(1)) / 2**0.5 for figure in FIGURES}
        figures = {figure: task + noise[figure] for figure in FIGURES}
        figures["tilt"] += shift
        figures["talk_score"] = min(5, round(noise["talk_score"]))
        failed = rng.random() < failing or (censored and noise["tilt"] > 2)
        figures = (dict.fromkeys(figures) if failed else figures) | {"fault_rate": float(failed)}
        episodes[seed] = Observed(figures, FIGURES, Lost.NOTHING)
    return Arm(name, Design.of({"model.name": name, "series": series}), episodes)


def differs(rng, units=16, models="ab", series=1, shift=0, failing=0, censored=False, figures=()):
    """Whether one study shows a difference. One in fault_rate is no error if it is real."""
    tasks = [rng.gauss(0, 3) for _ in range(units * series)]
    arms = [
        arm(rng, name, tasks, series, shift * (name == "b"), failing, censored and name == "b")
        for name in models
    ]
    effects = compare_arms(arms, ["model.name"], "model.name", figures).effects
    counted = ("tilt",) if shift else FIGURES if censored else (*FIGURES, "fault_rate")
    return any(each.differs and each.figure in counted for each in effects)


def rate(studies, **case):
    rng = Random(0)
    return sum(differs(rng, **case) for _ in range(studies)) / studies


if __name__ == "__main__":
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 2000
    for name, case in CASES.items():
        found = rate(studies, **case)
        error = (found * (1 - found) / studies) ** 0.5
        print(f"{name}: {found:.1%} of {studies} studies (standard error {error:.1%})", flush=True)
