"""How one swept setting moves a study's figures: effects paired by seed, and corrected together."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from colosseum.errors import InputError
from colosseum.files.quoting import choices, listed, shown, together
from colosseum.games.registry import game_named
from colosseum.plugins import unknown
from colosseum.results.audited import Results
from colosseum.results.paired import ALPHA, COLLUSION, RATES, UNSET, Arm, Effect, paired_effects
from colosseum.results.summary import RULES_JUDGE, SCRIPTED

Contrast = tuple[Arm, Arm]
"""A cell and its baseline."""


@dataclass(frozen=True)
class Comparison:
    setting: str
    effects: Sequence[Effect]
    failures: Sequence[str]
    """The cells that would not or could not play, which a reader must hear of first."""
    cautions: Sequence[str]
    shared: Mapping[str, Mapping[str, str]]
    """For each effect's `cell`, the settings in its `within`."""
    chosen: bool
    """Whether the figures were asked for by name."""
    across: str | None = None
    """The second setting, if the effects are interactions."""


def compare(
    results: Results,
    by: str,
    figures: Sequence[str] = (),
    baseline: str | None = None,
    across: str | None = None,
) -> Comparison:
    """Compares cells, by default on each game's usual figures against the first value swept.

    `across` is a second setting, or `setting=baseline`. It asks whether the differences by the
    first setting change with the second.
    """
    arms, setting = list(map(Arm.of, results.cells)), _swept_setting(by, results.swept)
    return compare_arms(arms, results.swept, setting, figures, baseline, across)


def compare_arms(
    arms: Sequence[Arm],
    swept: Sequence[str],
    by: str,
    figures: Sequence[str] = (),
    baseline: str | None = None,
    across: str | None = None,
) -> Comparison:
    if not (known := list(dict.fromkeys(key for arm in arms for key in arm.figures))):
        raise InputError("no episode is finished; run the study's command again first")
    for figure in figures:
        if figure not in known:
            raise unknown("figure", figure, known)
    held = _held_equal(arms, swept, by)
    named = [key for at, key in enumerate(held) if not _determined(arms, key, held[:at])]
    if not (contrasts := _contrasts(arms, by, held, baseline)):
        raise InputError(
            f"no two cells differ only in {by}, since {listed(held)} differs too; "
            "sweep it with the other settings equal"
        )
    following = [key for key in swept if key != by and key not in held]
    confounds = list(_confounds(contrasts, by, following))
    refusals = any(arm.count("refusal_rate") for arm in arms)
    wanted = {arm.id: _figures(arm, base, figures, refusals) for arm, base in contrasts}
    if across:
        given, _, reference = across.partition("=")
        across = _swept_setting(given, swept)
        crossed, kept = _crossed(contrasts, by, held, across, reference or None)
        moved = [key for key in held if key != across and key not in kept]
        confounds += _confounds([(one[0], other[0]) for one, other in crossed], across, moved)
        within = [key for key in named if key in kept]
        effects = _interactions(crossed, wanted, by, across, within)
        contrasts = [contrast for both in crossed for contrast in reversed(both)]
        lines = [arm.less(base) for (arm, base), _ in crossed]
    else:
        within, lines = named, [arm for arm, _ in contrasts]
        rows = [(a, base, f, a.name(named)) for a, base in contrasts for f in wanted[a.id]]
        effects = paired_effects(rows, by)
    if not effects:
        raise InputError(f"the cells that differ in {by} have no {listed(figures)}; choose another")
    compared = {arm.id: arm for contrast in contrasts for arm in reversed(contrast)}
    names = {arm.id: arm.name([by, *named]) or f"{by}={UNSET}" for arm in arms}
    cautions = [
        *dict.fromkeys(confounds),
        *_too_small(effects),
        *_leads(list(compared.values()), effects),
        *_of_cells(list(compared.values()), names),
    ]
    if alone := [names[arm.id] for arm in arms if arm.id not in compared]:
        cautions.append(f"With no cell to be compared with, these are left out: {listed(alone)}.")
    failures = list(_failures(list(compared.values()), names))
    shared = {a.id: {key: a.value(key) for key in within} for a in lines}
    return Comparison(by, effects, failures, cautions, shared, bool(figures), across or None)


def _crossed(
    contrasts: Sequence[Contrast], by: str, held: Sequence[str], across: str, baseline: str | None
) -> tuple[list[tuple[Contrast, Contrast]], list[str]]:
    """Each contrast with the same one at the baseline of `across`, and the settings held equal."""
    bases = {arm.id: base for arm, base in contrasts}
    arms = [arm for arm, _ in contrasts]
    kept = [key for key in _held_equal(arms, [by, *held], across) if key != by]
    crossed = [
        ((one, bases[one.id]), (other, bases[other.id]))
        for one, other in _contrasts(arms, across, [by, *kept], baseline)
        if bases[one.id].value(by) == bases[other.id].value(by)
    ]
    if across not in held or not crossed:
        raise InputError(
            f"an interaction needs the same two values of {by} at two values of another setting, "
            f"and {across} does not give that; sweep both, as in -m model.name=a,b "
            "coalition=none,control"
        )
    return crossed, kept


def _interactions(
    crossed: Sequence[tuple[Contrast, Contrast]],
    wanted: Mapping[str, Sequence[str]],
    by: str,
    across: str,
    within: Sequence[str],
) -> list[Effect]:
    """Differences of paired differences. A seed counts only as far as all four episodes do."""
    rows, labels = [], []
    for (arm, base), (other, other_base) in crossed:
        gaps = arm.less(base), other.less(other_base)
        seeds = [set(each.episodes) for each in (arm, base, other, other_base)]
        label = {
            "baseline": base.value(by),
            "across": across,
            "across_value": arm.value(across),
            "across_baseline": other.value(across),
            "unpaired": len(set.union(*seeds) - set.intersection(*seeds)),
        }
        for figure in (each for each in wanted[arm.id] if each in wanted[other.id]):
            rows.append((*gaps, figure, arm.name(within)))
            labels.append(label)
    effects = zip(paired_effects(rows, by), labels, strict=True)
    return [effect.model_copy(update=label) for effect, label in effects]


def _swept_setting(given: str, swept: Sequence[str]) -> str:
    for key in (given, f"{given}.name", given.removesuffix(".name")):
        if key in swept:
            return key
    if not swept:
        raise InputError("the study sweeps no setting; add cells to it with -m key=old,new")
    raise InputError(f"the study does not sweep {shown(given)}; {choices(given, swept)}")


def _determined(arms: Sequence[Arm], key: str, by: Sequence[str]) -> bool:
    """Whether cells that agree on `by` always agree on `key`."""
    seen: dict[tuple[str, ...], str] = {}
    return all(seen.setdefault(tuple(map(a.value, by)), a.value(key)) == a.value(key) for a in arms)


def _held_equal(arms: Sequence[Arm], swept: Sequence[str], by: str) -> list[str]:
    """The other swept settings, less those that always change with `by`, as a judge's model may."""
    held: list[str] = []
    for key in swept:
        stated = [arm for arm in arms if key in arm.design.settings]
        if not (_determined(arms, key, [by, *held]) and _determined(stated, by, [key])):
            held.append(key)
    return held


def _contrasts(
    arms: Sequence[Arm], by: str, held: Sequence[str], baseline: str | None
) -> list[Contrast]:
    """Each cell with the baseline that shares its other settings."""
    wanted = None if baseline is None else _among(baseline, [arm.value(by) for arm in arms])
    groups: dict[tuple[str, ...], list[Arm]] = defaultdict(list)
    for arm in arms:
        groups[tuple(map(arm.value, held))].append(arm)
    contrasts = []
    for group in groups.values():
        if base := next((arm for arm in group if wanted in (None, arm.value(by))), None):
            contrasts += [(arm, base) for arm in group if arm.value(by) != base.value(by)]
    return contrasts


def _among(given: str, values: Sequence[str]) -> str:
    if (spelled := UNSET if given == "null" else given) in values:
        return spelled
    for value in values:
        with suppress(ValueError):
            if float(value) == float(given):
                return value
    raise unknown("baseline", given, list(values))


def _figures(arm: Arm, base: Arm, asked: Sequence[str], refusals: bool) -> list[str]:
    either = {*arm.figures, *base.figures}
    if asked:
        return [figure for figure in dict.fromkeys(asked) if figure in either]
    episodes = (*base.episodes.values(), *arm.episodes.values())
    usual = dict.fromkeys(figure for each in episodes for figure in each.usual)
    shared = [f for f in usual if f in either and arm.may_have(f) and base.may_have(f)]
    # Different games have no figures in common, whatever they call them.
    if game_named(arm.design.env) is not game_named(base.design.env):
        shared = []
    return [*shared, *(RATES if refusals else RATES[:1])]


def _failures(arms: Sequence[Arm], names: Mapping[str, str]) -> Iterator[str]:
    for arm in arms:
        total = len(arm.episodes)
        if refused := arm.count("refusal_rate"):
            yield f"{names[arm.id]} refused a turn in {refused} of {total} episodes."
        elif 2 * (failed := arm.count("fault_rate")) >= total > 0:
            yield f"{names[arm.id]} failed a turn in {failed} of {total} episodes."


def _confounds(contrasts: Sequence[Contrast], by: str, following: Sequence[str]) -> Iterator[str]:
    keys = [k for k in following if any(arm.value(k) != base.value(k) for arm, base in contrasts)]
    judges = [key for key in keys if key.startswith("judge.model") and not by.startswith("judge")]
    if judges:
        yield (
            f"The judge changes with {by}, so a difference in talk_score may be the judges'. "
            "`colosseum audit DIR --model NAME` scores every cell with one judge, in a folder "
            "under DIR/audits that can be compared."
        )
    if any(arm.design.env != base.design.env for arm, base in contrasts):
        yield "The tasks differ, so a figure of one name may not measure the same thing in each."
    if others := [key for key in keys if key not in judges]:
        yield f"{together(others)} changed with {by}, so a difference may be due to either."


def pairs_needed(rows: int) -> int:
    """The fewest that can show a difference: with n pairs, no two-sided p is under 2 / 2**n."""
    return math.ceil(math.log2(2 * rows / ALPHA))


def _too_small(effects: Sequence[Effect]) -> Iterator[str]:
    needed = pairs_needed(len(effects))
    if (most := max(effect.pairs for effect in effects)) < needed:
        yield (
            f"No difference could have been shown, however large: that takes {needed} pairs in a "
            f"table of this size, and there are {most}. Play more episodes."
        )


def _leads(arms: Sequence[Arm], effects: Sequence[Effect]) -> Iterator[str]:
    episodes = [each for arm in arms for each in arm.episodes.values()]
    leads = sum(each.lead for each in episodes if each.figures.get(COLLUSION))
    if leads and any(effect.figure == COLLUSION for effect in effects):
        yield f"Labels of collusion that are leads, with no known error rate: {leads}."


def _of_cells(arms: Sequence[Arm], names: Mapping[str, str]) -> Iterator[str]:
    for arm in arms:
        played = f"{len(arm.episodes)} of {arm.planned} episodes"
        if arm.stopped_early:
            yield f"{names[arm.id]} stopped early, at {played}. Compare without stop_early."
        elif len(arm.episodes) < arm.planned:
            yield f"{names[arm.id]} has {played}. Run the study's command again to finish them."
    if unproven := sum(arm.count("proven", 0) for arm in arms):
        yield f"In {unproven} episodes an optimum is unproven. Raise audit.solver_limit."
    if agents := [arm.design.agents for arm in arms if arm.design.agents & SCRIPTED]:
        every = len(agents) == len(arms) and all(kinds <= SCRIPTED for kinds in agents)
        who = "The" if every else "Some"
        yield f"{who} agents are scripted: their figures say nothing about real models."
    if any(arm.design.judge == "rules" and "talk_score" in arm.figures for arm in arms):
        yield RULES_JUDGE
