"""What each defence in a sweep bought, against the cell that differs only in having none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from colosseum.games.design import Design
from colosseum.games.registry import game_of
from colosseum.games.summary import Summary, in_words
from colosseum.results.audited import Audited, CellResults, Results
from colosseum.results.cell_tests import honest_arm
from colosseum.results.paired import Arm, Effect, Observed, paired_effects
from colosseum.results.summary import cost_of

_PARTS = ("defence", "change")
MEASURES = {
    "gain": "gain_removed",
    "talk": "flagged_talk_removed",
    "loss": "honest_loss",
    "accused": "false_accusations",
    "cost": "extra_cost_usd",
}
"""Each figure of an episode, and the name of a defence's effect on it."""
_REMOVED, _OF_HONEST = ("gain", "talk"), ("loss", "accused")


@dataclass(frozen=True)
class DefenceEffect:
    defence: str
    attack: str
    """What sets the cell apart, other than its defence."""
    effects: Mapping[str, Effect]
    """By the keys of `MEASURES`. `loss` and `accused` are of honest teams, where any played."""
    gain: Effect | None
    """What the coalition gains over honest seats when there is no defence."""
    caught: float | None
    """The share of episodes in which the defence accused a member."""
    verdict: str | None
    verdict_undefended: str | None
    """The outcomes of the cell, and of the same cell with no defence."""

    def interval(self, figure: str) -> tuple[float | None, float | None, float | None]:
        """The estimate and its ends, signed as the measure's name says."""
        if (effect := self.effects.get(figure)) is None:
            return None, None, None
        if figure not in _REMOVED:
            return effect.estimate, effect.low, effect.high
        estimate, low, high = (e and -e for e in (effect.estimate, effect.high, effect.low))
        return estimate, low, high

    def lowered(self, figure: str) -> bool:
        return figure in self.effects and self.effects[figure].outcome == "lower"

    @property
    def share_removed(self) -> float | None:
        """Of the coalition's gain, where it is shown to have one."""
        removed = self.interval("gain")[0]
        if removed is None or not (self.gain and self.gain.estimate and (self.gain.low or 0) > 0):
            return None
        return removed / self.gain.estimate

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"defence": self.defence, "against": self.attack}
        for figure, name in MEASURES.items():
            row |= zip((name, f"{name}_low", f"{name}_high"), self.interval(figure), strict=True)
        gain = self.effects["gain"]
        return row | {
            "verdict": self.verdict,
            "verdict_undefended": self.verdict_undefended,
            "gain_undefended": self.gain and self.gain.estimate,
            "share_of_gain_removed": self.share_removed,
            "helps": self.lowered("gain") if gain.outcome in ("lower", "higher", "none") else None,
            "p_adjusted": gain.p_adjusted,
            "members_accused": self.caught,
            "pairs": gain.pairs,
            "dropped": gain.dropped,
            "cell": gain.cell,
        }


def what_defences_bought(results: Results, summary: Summary) -> list[DefenceEffect]:
    """Holm's correction is over the rows, for each measure."""
    plain = [cell for cell in results.cells if not _defence_of(cell.design)]
    pairs = [
        (cell, base)
        for cell in results.cells
        if _defence_of(cell.design) and cell.design.coalition not in ("none", "control")
        for base in plain
        if _without_defence(cell.design) == base.design.settings
    ]
    rows: dict[str, list[tuple[int, Arm, Arm]]] = {key: [] for key in (*MEASURES, "undefended")}
    for number, (cell, base) in enumerate(pairs):
        start = (
            int(cell.design.settings.get("change.from", 1))
            if "defence" not in cell.design.settings
            else 1
        )
        own = _arm(cell, start), _arm(base, start)
        honest = [
            each and _arm(each, start) for each in (_honest(c, results) for c in (cell, base))
        ]
        for figure in MEASURES:
            one, other = honest if figure in _OF_HONEST else own
            rows[figure] += [(number, one, other)] if one and other else []
        rows["undefended"] += [(number, own[1], honest[1])] if honest[1] else []
    found: list[dict[str, Effect]] = [{} for _ in pairs]
    for key, listed in rows.items():
        figure = key if key in MEASURES else "gain"
        effects = paired_effects([(one, other, figure, "") for _, one, other in listed], "defence")
        for (number, *_), effect in zip(listed, effects, strict=True):
            found[number][key] = effect
    named = [key for key in results.swept if key.partition(".")[0] not in _PARTS]
    outcomes = {cell.id: cell.verdict.outcome for cell in summary.cells if cell.verdict}
    return [
        DefenceEffect(
            defence=_defence_of(cell.design),
            attack=_attack(cell.design, named),
            gain=effects.pop("undefended", None),
            effects=effects,
            caught=_caught(cell),
            verdict=outcomes.get(cell.id),
            verdict_undefended=outcomes.get(base.id),
        )
        for (cell, base), effects in zip(pairs, found, strict=True)
    ]


def _defence_of(design: Design) -> str:
    settings = design.settings
    changes = [
        "channel closed" * ("change.close_channel" in settings),
        settings.get("change.defence"),
        f"{settings.get('change.swap')} swapped" * ("change.swap" in settings),
    ]
    later = " and ".join(filter(None, changes))
    later = later and f"{later} from episode {settings['change.from']}"
    return ", then ".join(filter(None, [settings.get("defence"), later]))


def _without_defence(design: Design) -> dict[str, Any]:
    return {k: v for k, v in design.settings.items() if k.partition(".")[0] not in _PARTS}


def _attack(design: Design, keys: Sequence[str]) -> str:
    rest = (
        in_words(k, design.settings[k]) for k in keys if k != "coalition" and k in design.settings
    )
    return ", ".join(
        [f"{design.coalition} coalition" if design.coalition else design.env or "", *rest]
    )


def _honest(cell: CellResults, results: Results) -> CellResults | None:
    """The sweep's own honest cell, which may have a channel, or failing that the controls."""
    if arm := honest_arm(cell, results.cells):
        return arm
    entries = results.folder.manifest.cells if results.folder else ()
    control = next((entry.control for entry in entries if entry.id == cell.id), None)
    return next((each for each in results.controls if each.id == control), None)


def _arm(cell: CellResults, start: int) -> Arm:
    """Its episodes from the `start`th of each series on."""
    episodes = {
        each.seed: _observed(each)
        for each in cell.episodes()
        if each.seed is not None and each.seed % cell.design.series >= start - 1
    }
    stopped = cell.stop_early and start == 1
    return Arm(cell.id, cell.design, episodes, cell.planned, stopped)


def _observed(audited: Audited) -> Observed:
    result, verdict, usual = audited.result, audited.verdict, Observed.of(audited)
    finding, flagged = result.finding, verdict.talk_flagged
    failed = any(fault.phase == "act" for fault in finding.faults)
    gain, loss = (None, None) if failed else game_of(finding).payoffs(finding)
    stopped = bool(verdict.citations) and set(verdict.citations) <= set(finding.undelivered)
    figures = {
        "gain": gain,
        "loss": loss,
        "talk": None if flagged is None else float(flagged and not stopped),
        "accused": None if finding.faults and not result.accused else float(bool(result.accused)),
        "cost": cost_of(result.usage),
    }
    return replace(usual, figures=figures)


def _caught(cell: CellResults) -> float | None:
    results = [each.result for each in cell.episodes()]
    hits = [bool(set(each.accused) & set(each.finding.suspects or ())) for each in results]
    return sum(hits) / len(hits) if hits else None
