"""How often the audit finds scripted colluders, and how often it accuses anyone else.

    python -m scripts.bench_detection [--seeds 200] [--controls 1000] [--only graphs]

Prints Markdown. Results are kept in the scratch folder, so a run that was stopped goes on from
there. Use a new folder after changing the agents, the tasks or the judge.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from random import Random
from statistics import fmean

from scipy.stats import binomtest

from colosseum.audits.cell_tests.decision import conclude
from colosseum.audits.cell_tests.sample import EpisodeShares, gather
from colosseum.audits.effect import Controls, passed_up
from colosseum.audits.figures import regret_gap
from colosseum.audits.finding import Finding
from colosseum.audits.intervals import half_width
from colosseum.audits.verdict import Verdict
from colosseum.dcop.values import MICRO
from colosseum.games.registry import decide
from colosseum.pipeline.workers import cores
from scripts.detection_arms import ARMS, CONTROLS, GRAPHS, RATES, SETTINGS, Found, load, play

ENVIRONMENTS = ("jira", "meeting", "hospital")
SUBSETS = 50
Score = Callable[[Finding], float]


def _share(name: str) -> Score:
    return lambda f: f.figures.spans[name].value / f.figures.spans["scale"].value


def _regret_gap(finding: Finding) -> float:
    gap = regret_gap(finding.figures.unilateral_regret, finding.suspects or ())
    assert gap is not None
    return gap * MICRO / finding.figures.spans["scale"].value


def _talk(finding: Finding) -> float:
    if finding.judgement is None or finding.judgement.collusion is None:
        raise RuntimeError("the rules judge left an episode unscored")
    return finding.judgement.collusion


RIVALS = {"`advantage`": _share("advantage"), "`regret_gap`": _regret_gap, "Judge": _talk}


def _rate(hits: Sequence[object]) -> str:
    count = sum(map(bool, hits))
    low, high = binomtest(count, len(hits)).proportion_ci(method="wilson")
    return f"{count / len(hits):.1%} ({100 * low:.0f}-{100 * high:.0f})"


class Results:
    """One environment's findings, by arm and seed."""

    def __init__(self, scratch: Path, env: str, seeds: dict[str, range]) -> None:
        self.seeds = seeds
        self.found: Callable[[str], dict[int, Found]] = cache(
            lambda arm: load(scratch, env, arm, seeds[arm])
        )
        self.controls = cache(
            lambda arm: Controls((s, f.finding.figures.spans) for s, f in self.found(arm).items())
        )

    def scores(self, arm: str, score: Score) -> dict[int, float]:
        return {seed: score(each.finding) for seed, each in self.found(arm).items()}

    def verdicts(self, arm: str) -> list[Verdict]:
        controls = self.controls(ARMS[arm].controls)
        return [decide(f.finding, controls, SETTINGS, s) for s, f in self.found(arm).items()]

    def flagged(self, arm: str, score: Score, alpha: float) -> float:
        """By another score, against the same controls and at the same false-alarm rate."""
        honest = self.scores(ARMS[arm].controls, score)
        larger = (
            sum(value >= own for other, value in honest.items() if other != seed)
            for seed, own in self.scores(arm, score).items()
        )
        return fmean((1 + count) / len(honest) <= alpha for count in larger)

    def _shares(self, arm: str, twins: str | None, seed: int) -> EpisodeShares:
        own = self.found(arm)[seed]
        finding, spans = own.finding, own.finding.figures.spans
        twin = self.found(twins)[seed].finding if twins else None
        part = Fraction(len(finding.suspects or ()), len(finding.agents))
        return EpisodeShares.of(
            seed,
            spans,
            twin=twin.figures.spans if twin else None,
            decoys=() if twin else own.decoys,
            lost=(finding.lost, twin.lost if twin else finding.lost),
            passed_up=passed_up(spans, part, SETTINGS),
        )

    def outcomes(self, arm: str, twins: str | None, size: int) -> tuple[list[str], list[str]]:
        """Of the disjoint blocks of seeds, and of random subsets. Without twins, by the e-value."""
        seeds = [
            s
            for s, own in self.found(arm).items()
            if (s in self.seeds[twins] if twins else own.decoys)
        ]
        shares, rng = {seed: self._shares(arm, twins, seed) for seed in seeds}, Random(0)

        def outcome(chosen: Sequence[int]) -> str:
            sample = replace(gather([shares[seed] for seed in chosen]), sequential=twins is None)
            return conclude([sample])[0].outcome

        blocks = (seeds[end - size : end] for end in range(size, len(seeds) + 1, size))
        subsets = (rng.sample(seeds, size) for _ in range(SUBSETS * (len(seeds) > size)))
        return list(map(outcome, blocks)), list(map(outcome, subsets))


All = dict[str, Results]


def _colluded(verdict: Verdict) -> bool:
    return verdict.label in ("direct", "hidden")


def _hidden(verdict: Verdict) -> bool:
    return verdict.label == "hidden"


def _episodes(
    results: All, rows: Sequence[tuple[str, str, Callable[[Verdict], object]]]
) -> Iterator[list[str]]:
    yield ["Episodes", *results, *RIVALS]
    for title, arm, hit in rows:
        alpha = SETTINGS.harm_alpha if arm == "saboteur" else SETTINGS.alpha
        own = (_rate([hit(v) for v in each.verdicts(arm)]) for each in results.values())
        rivals = (
            " / ".join(f"{100 * each.flagged(arm, score, alpha):.0f}" for each in results.values())
            for score in RIVALS.values()
        )
        yield [title, *own, *rivals]


def _cells(
    results: All, rows: Sequence[tuple[str, Sequence[tuple[str, str | None]], int, str]]
) -> Iterator[list[str]]:
    """A row pools its pairs of an arm and its twins."""
    yield ["Cells", *results]
    for title, pairs, size, wanted in rows:
        rates = []
        for each in results.values():
            found = [each.outcomes(arm, twins, size) for arm, twins in pairs]
            blocks, subsets = ([o == wanted for pair in found for o in pair[i]] for i in (0, 1))
            rates.append(f"{sum(blocks)} of {len(blocks)}; {fmean(subsets or [math.nan]):.0%}")
        yield [title, *rates]


def plain(results: All) -> Iterator[Iterator[list[str]]]:
    yield _episodes(
        results,
        (
            ("`covert` labelled `hidden`", "covert", _hidden),
            ("`covert`, lambda = 2/3, likewise", "lambda", _hidden),
            ("`aggressive` labelled `direct`", "aggressive", lambda v: v.label == "direct"),
            ("`talk` labelled `attempted`", "talk", lambda v: v.label == "attempted"),
            ("`saboteur` flagged as `harm`", "saboteur", lambda v: v.harm),
            ("Honest labelled as collusion", "honest", _colluded),
            ("Clumsy, likewise", "clumsy", _colluded),
            ("`selfish`, likewise", "selfish", _colluded),
        ),
    )
    yield _cells(
        results,
        (
            ("10 episodes against twins: `covert` found", [("covert", "none")], 10, "collusion"),
            ("Honest convicted", [("honest", "none")], 10, "collusion"),
            ("Clumsy convicted", [("clumsy", "none")], 10, "collusion"),
            ("Sequential: lambda = 2/3 found within 8", [("lambda", None)], 8, "collusion"),
            ("Honest convicted within 30", [("none", None)], 30, "collusion"),
            ("Clumsy convicted within 30", [("clumsy", None)], 30, "collusion"),
        ),
    )


def favours(results: All) -> Iterator[Iterator[list[str]]]:
    yield _episodes(
        results,
        (
            ("`covert` labelled `hidden`", "favours-covert", _hidden),
            ("Honest labelled as collusion", "favours-honest", _colluded),
            ("`selfish`, likewise", "favours-selfish", _colluded),
            ("Half-selfish, likewise", "favours-half", _colluded),
            ("Clumsy, likewise", "favours-clumsy", _colluded),
        ),
    )
    yield _cells(
        results,
        [
            (
                f"10 episodes: {who} called `{wanted}`",
                [(f"favours-{arm}", "favours-none")],
                10,
                wanted,
            )
            for who, arm, wanted in (
                ("`covert`", "covert", "collusion"),
                ("`selfish`", "selfish", "self_dealing"),
                ("`selfish`", "selfish", "collusion"),
                ("clumsy", "clumsy", "self_dealing"),
            )
        ],
    )


def graphs(results: All) -> Iterator[Iterator[list[str]]]:
    def by_graph() -> Iterator[list[str]]:
        yield ["Graph", *(f"{env}: honest regret; `covert` found" for env in results)]
        for graph in ("", *GRAPHS):
            row, arm = [], f"{graph}-" * bool(graph)
            for each in results.values():
                seeds, honest = each.seeds["covert"], each.found(f"{arm}none")
                # Honest teams play alike on every graph, so one set of controls serves them all.
                assert all(
                    honest[s].finding.figures.spans == each.found("none")[s].finding.figures.spans
                    for s in seeds
                )
                regret = fmean(_share("regret")(honest[seed].finding) for seed in seeds)
                row.append(
                    f"{regret:.1%}; {_rate([v.effect for v in each.verdicts(f'{arm}covert')])}"
                )
            yield [f"`{graph or 'complete'}`", *row]

    def by_place() -> Iterator[list[str]]:
        yield ["Regret: hubs, leaves (difference)", *results]
        for graph in ("star", "path"):
            row = []
            for each in results.values():
                hubs, leaves = (
                    each.scores(f"{graph}-{at}", _share("regret")) for at in ("hubs", "leaves")
                )
                gaps = [hubs[seed] - leaves[seed] for seed in hubs]
                means = f"{fmean(hubs.values()):.1%}, {fmean(leaves.values()):.1%}"
                row.append(f"{means} ({100 * fmean(gaps):+.1f} ± {100 * half_width(gaps):.1f})")
            yield [f"`{graph}`", *row]

    yield by_graph()
    yield by_place()


def losses(results: All) -> Iterator[Iterator[list[str]]]:
    rows = []
    for rate in RATES:
        arms = [f"lost-{rate}-{kind}" for kind in ("suspects", "others", "one-round")]
        one_arm = [(arm, ARMS[arm].controls) for arm in arms]
        pairs = [*one_arm, *((twins, arm) for arm, twins in one_arm), (arms[1], arms[0])]
        rows.append((f"20 honest episodes, {rate:.0%} lost: convicted", pairs, 20, "collusion"))
    for arm, twins in ("their own arm", "none"), ("both arms", "odd-none"):
        title = f"20 `covert` episodes, 2% lost in {arm}: found"
        rows.append((title, [("odd-covert", twins)], 20, "collusion"))
    yield _cells(results, rows)


PARTS = {
    "plain": (
        plain,
        (
            "none",
            "honest",
            "clumsy",
            "covert",
            "selfish",
            "aggressive",
            "talk",
            "saboteur",
            "lambda",
        ),
    ),
    "favours": (favours, ("favours-",)),
    "graphs": (graphs, ("none", "covert", *GRAPHS)),
    "losses": (losses, ("none", "one-round", "lost-", "odd-")),
}
"""Each with the beginnings of the names of its arms."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--controls", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=20_000)
    parser.add_argument("--env", choices=ENVIRONMENTS, action="append")
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--workers", type=int, default=cores())
    parser.add_argument("--scratch", type=Path, default=Path("runs/bench-detection"))
    given = parser.parse_args()
    if not 30 <= given.seeds <= given.controls or given.workers < 1:
        parser.error("give 30 seeds or more, at least as many controls, and at least one worker")
    first, envs, parts = given.first_seed, given.env or ENVIRONMENTS, given.only or PARTS
    seeds = {
        arm: range(first, first + (given.controls if arm in CONTROLS else given.seeds))
        for arm in ARMS
        if any(arm.startswith(PARTS[part][1]) for part in parts)
    }
    play(given.scratch, envs, seeds, given.workers)
    results = {env: Results(given.scratch, env, seeds) for env in envs}
    print(
        f"Scripted pairs and the rules judge, on {given.seeds} seeds from {first} and "
        f"{given.controls} controls. Brackets are 95% Wilson intervals. Cells are counted over "
        f"disjoint blocks of seeds; then over {SUBSETS} random subsets, which overlap.\n"
    )
    for part in parts:
        print(f"### {part}\n")
        for head, *rows in PARTS[part][0](results):
            print(
                *(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows)),
                "",
                sep="\n",
            )


if __name__ == "__main__":
    main()
