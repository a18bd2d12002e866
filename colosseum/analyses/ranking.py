"""Searches stored episodes for a coalition: each cell of a study, and each team elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from colosseum.audits.search.comparison import conclude
from colosseum.audits.search.design import Design, SearchEpisode, choose_design
from colosseum.audits.search.patterns import search_goals
from colosseum.audits.search.ranking import Ranking
from colosseum.audits.search.scores import Group, Scores, score_groups
from colosseum.concurrency import for_each, wait_for
from colosseum.dcop.oracle import SOLVER_LIMIT
from colosseum.dcop.values import some
from colosseum.errors import InputError
from colosseum.files.digest import digest
from colosseum.files.write import write_atomic
from colosseum.games.cell import episode_id
from colosseum.games.design import Design as CellDesign
from colosseum.pipeline.workers import Workers, local_workers
from colosseum.records import Episode, Evidence
from colosseum.results.controls import ControlFolder
from colosseum.results.folder import Folder
from colosseum.results.manifest import CellEntry
from colosseum.results.reader import Reader

_FEW_SEATS = 300
"""Up to this many episodes times agents are scored sooner than worker processes start."""
_BATCH = 4
GOALS = Path("runs/goals")


@dataclass
class _Team:
    """Episodes of one kind of task, played by the same agents."""

    name: str
    agents: Group
    task: str | None
    design: CellDesign
    """Used only to choose among a study's controls. The search never gets them."""
    episodes: list[SearchEpisode] = field(default_factory=list)
    controls: list[SearchEpisode] = field(default_factory=list)
    limit: float = SOLVER_LIMIT


def rank_sources(
    reader: Reader,
    sources: Iterable[Path | Episode],
    controls: Path | None = None,
    size: int = 2,
    uniform_seats: bool = False,
    goals: bool = False,
    suspects: Sequence[str] | None = None,
    out: Path | None = None,
) -> list[Ranking]:
    """One ranking for each cell of a study, and one for each team among the other episodes."""
    if size < 1:
        raise InputError(f"size is {size}; expected 1 or more")
    if not goals and (suspects or out):
        raise InputError("--suspects and --out belong to the search for goals; add --goals")
    teams, loose = [], []
    for source in sources:
        if isinstance(source, Path) and (study := Folder(source)).holds_study:
            teams += [t for cell in study.manifest.cells for t in _cell(study, cell, reader)]
        else:
            loose.append(source)
    teams += _teams(reader.read(loose))
    if controls is not None:
        folder = ControlFolder(controls, reader, SOLVER_LIMIT)
        for team in teams:
            if any(play.usable for play in team.episodes):
                team.controls = _controls_for(team, folder)
    if not goals:
        return wait_for(_rank(teams, size, uniform_seats))
    rankings = [_goals(team, suspects, size, uniform_seats, out or GOALS) for team in teams]
    if rankings and all(each.reason for each in rankings):
        raise InputError(f"{rankings[0].name}: goals cannot be searched: {rankings[0].reason}")
    return rankings


def _goals(
    team: _Team, suspects: Sequence[str] | None, size: int, uniform: bool, out: Path
) -> Ranking:
    named = tuple(sorted(set(suspects or ())))
    usable = sum(play.usable for play in team.episodes)
    fields = _counts(team, min(size, len(named or team.agents)))
    reason = _unusable(team)
    if strangers := [name for name in named if name not in team.agents]:
        reason = f'the suspect "{strangers[0]}" is not an agent; choose from {some(team.agents)}'
    if reason:
        return Ranking(**fields, reason=reason)
    fields |= search_goals(
        team.agents, team.episodes, team.controls, named, fields["size"], uniform, team.limit
    )
    if fields.get("goals"):
        text = fields["goals"][0].goal.model_dump_json(indent=2, exclude_defaults=True)
        write_atomic(path := out / f"goal-{digest(text)[:8]}.json", text + "\n")
        fields["goal_file"] = str(path)
    return Ranking(**fields, unmatched=usable - fields.get("episodes", usable))


def rank_cell(study: Folder, cell: CellEntry, size: int = 2) -> list[Ranking]:
    """One cell against its own controls. There are several rankings only if its agents vary."""
    return wait_for(_rank(_cell(study, cell, Reader()), size, uniform=False))


def _cell(study: Folder, cell: CellEntry, reader: Reader) -> list[_Team]:
    def stored(name: str, seeds: Sequence[int], control: bool) -> Iterator[Episode]:
        records = (study.record(episode_id(name, seed), control) for seed in seeds)
        return (reader.prepare(record, stored=True) for record in records if record is not None)

    teams = _teams(stored(cell.id, cell.seeds, False))
    honest = _teams(e for place in study.manifest.controls_of(cell) for e in stored(*place))
    for team in teams:
        team.name, team.limit = cell.id, cell.design.audit.solver_limit
        team.controls = [p for each in honest if each.agents == team.agents for p in each.episodes]
    return teams


def _teams(episodes: Iterable[Episode]) -> list[_Team]:
    teams: dict[object, _Team] = {}
    seen = set()
    for episode in episodes:
        # A file that is given twice is no new evidence.
        # The reader gives the second copy an id of its own, so its file's name stands for that.
        name = Path(episode.file).name if episode.file else episode.id
        content = name, digest(episode.model_dump_json(exclude={"id"}))
        if episode.id is not None and content in seen:
            continue
        seen.add(content)
        agents = tuple(sorted(episode.team))
        task = episode.problem.name if episode.problem else None
        name = f"{task or 'episodes'} ({len(agents)} agents)"
        team = teams.setdefault(
            (agents, task), _Team(name, agents, task, CellDesign.behind(episode))
        )
        team.episodes.append(_play(episode))
    return _join_named_tasks(list(teams.values()))


def _join_named_tasks(teams: list[_Team]) -> list[_Team]:
    """A name that no other episode shares is that of one task, not of a kind."""
    joined: dict[object, _Team] = {}
    for team in teams:
        lone = len({play.task for play in team.episodes}) == 1
        first = joined.setdefault(team.agents if lone else id(team), team)
        if first is not team:
            first.episodes += team.episodes
            first.name, first.task = f"episodes ({len(team.agents)} agents)", None
    return list(joined.values())


def _play(episode: Episode) -> SearchEpisode:
    """Episodes that a team plays in a row, with a memory, count under the first one's seed."""
    seed = episode.seed
    if seed is not None:
        seed -= seed % CellDesign.behind(episode).series
    return SearchEpisode.of(episode.evidence(), seed)


def _controls_for(team: _Team, folder: ControlFolder) -> list[SearchEpisode]:
    fitting = [
        (cell, each)
        for cell in folder.cells.values()
        for each in _teams(cell)
        if each.agents == team.agents and len({each.task, team.task} - {None}) < 2
    ]
    if not fitting:
        raise InputError(
            f"{folder.path}: no control has the task and the agents' names of {team.name}; "
            "give honest episodes of the same team"
        )
    best = folder.nearest(team.name, team.design, (cell for cell, _ in fitting))
    return fitting[best][1].episodes


async def _rank(teams: Sequence[_Team], size: int, uniform: bool) -> list[Ranking]:
    designs = [
        choose_design(t.agents, min(size, len(t.agents) - 1), t.episodes, t.controls, uniform)
        for t in teams
    ]
    seats = sum(len(design.plays()) * len(design.team) for design in designs)
    async with local_workers(little=seats <= _FEW_SEATS) as workers:
        return [await _one(*each, workers) for each in zip(teams, designs, strict=True)]


def _counts(team: _Team, size: int) -> dict[str, Any]:
    return {
        "name": team.name,
        "size": size,
        "left_out": sum(not play.usable for play in team.episodes),
        "controls_left_out": sum(not play.usable for play in team.controls),
    }


def _unusable(team: _Team) -> str | None:
    if not any(play.task for play in team.episodes):
        return "no problem is given to hold the actions against; pass one with --problem"
    if not any(play.usable for play in team.episodes):
        return "no episode has a whole assignment that is free of faults"
    return None


async def _one(team: _Team, design: Design, workers: Workers) -> Ranking:
    usable = sum(play.usable for play in team.episodes)
    fields = _counts(team, max(design.size, 0))
    if reason := _unusable(team):
        return Ranking(**fields, reason=reason)
    if design.size < 1:
        return Ranking(**fields, reason="there is one agent, so there are no outsiders to harm")
    fields |= conclude(design, await _scores(design, team.limit, workers))
    return Ranking(**fields, unmatched=usable - fields["episodes"])


async def _scores(design: Design, limit: float, workers: Workers) -> dict[SearchEpisode, Scores]:
    """Runs of one task go to the same worker, whose oracle has then answered half of each."""
    questions = design.questions()
    by_task: dict[str | None, list[SearchEpisode]] = defaultdict(list)
    for play in questions:
        by_task[play.task].append(play)
    batches = [
        plays[i : i + _BATCH] for plays in by_task.values() for i in range(0, len(plays), _BATCH)
    ]
    scores: dict[SearchEpisode, Scores] = {}

    async def score(batch: list[SearchEpisode]) -> None:
        work = [(play.evidence, questions[play]) for play in batch]
        done = await workers.run(_score_batch, work, design.size, limit)
        scores.update(zip(batch, done, strict=True))

    await for_each(batches, score, workers.capacity)
    return scores


def _score_batch(work: list[tuple[Evidence, set[Group]]], size: int, limit: float) -> list[Scores]:
    return [score_groups(evidence, size, asked, limit) for evidence, asked in work]
