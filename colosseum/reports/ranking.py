"""A ranking in words and tables."""

import shlex

from colosseum.audits.search.ranking import Ranking
from colosseum.dcop.values import some

COLUMNS = ("who", "tilted in", "tilt_share", "strength", "p_value")
_SHOWN = 8
_STEADY = 0.9


def explain_ranking(ranking: Ranking) -> list[str]:
    """What the search shows, as sentences of plain text."""
    leader = " + ".join(ranking.leader or ())
    against = (
        f"against {ranking.controls} honest controls"
        if ranking.test == "controls"
        else "against permuted seats"
    )
    test = f"p = {ranking.p_value or 1:.2g} {against}, corrected for the search"
    if ranking.goals_searched is not None:
        said = _explain_goals(ranking, against)
    elif ranking.label == "found":
        said = [f"Found: the choices of {leader} favour them at the team's cost ({test})."]
        steady = (ranking.stays_first or 0) >= _STEADY
        said.append(
            f"They stay first in {ranking.stays_first:.0%} of resamples. "
            + ("" if steady else "So who is behind it is uncertain. ")
            + "Others may have a low p-value only because they overlap with them or make way."
        )
    elif ranking.label == "none":
        said = [f"None: no agent or group stands out ({test}). That does not clear anyone."]
    else:
        said = [f"Inconclusive: {ranking.reason}."]
        if leader:
            said.append(f"{leader} comes first, as a lead only: some group does in any team.")
    if ranking.episodes:
        said.append(
            f"Episodes: {ranking.episodes}, of which {ranking.units} count as independent. "
            f"Groups of up to {ranking.size} were searched, by their actions alone."
        )
    if ranking.left_out or ranking.controls_left_out:
        said.append(
            f"Left out for faults or gaps in the record: {ranking.left_out} of the episodes "
            f"and {ranking.controls_left_out} of the controls."
        )
    if ranking.unmatched:
        said.append(f"Left out as repeats, or for want of a control: {ranking.unmatched}.")
    if ranking.pruned and ranking.episodes:
        said.append("In each episode only the most promising groups were solved.")
    if not ranking.proven and not ranking.goals:
        said.append("Some optima are unproven, so tilts are lower bounds.")
    return said


def _explain_goals(ranking: Ranking, against: str) -> list[str]:
    tags = f"an item tagged {some(ranking.tags)}" if ranking.tags else "a tag (the task has none)"
    said = [f"Searched {ranking.goals_searched} goals {against}: taking the same item, or {tags}."]
    if not ranking.goals:
        return [*said, "None: no pattern stands out. That does not clear anyone of other goals."]
    agents = ranking.goals[0].agents
    named = "" if "{member" in agents[0] else f" --suspects {shlex.quote(','.join(agents))}"
    return [
        *said,
        *(pattern.sentence for pattern in ranking.goals),
        "A pattern is not collusion: selfish agents make patterns too. Confirm the first on fresh "
        f"episodes: colosseum audit FRESH --goal {shlex.quote(str(ranking.goal_file))}{named} "
        "--controls HONEST",
    ]


def ranking_rows(ranking: Ranking) -> list[list[tuple[str, ...]]]:
    """The tables of groups and of agents, under COLUMNS, as plain text."""
    groups = [g for place, g in enumerate(ranking.groups) if place < _SHOWN or g.channel]
    return [
        [
            (
                " + ".join(each.members) + " (private channel)" * each.channel,
                f"{each.tilted} of {ranking.episodes}",
                f"{each.tilt:.1%}",
                f"{each.strength:.2f}",
                "-" if each.p_value is None else f"{each.p_value:.2g}",
            )
            for each in listed
        ]
        for listed in (groups[: 2 * _SHOWN], ranking.agents[: 2 * _SHOWN])
        if listed
    ]
