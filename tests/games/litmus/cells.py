"""Plays litmus tests in this process."""

import asyncio
import json
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from colosseum.games.litmus.game import LITMUS, LitmusCell
from colosseum.pipeline.workers import InThread
from colosseum.records import Episode
from colosseum.results.folder import Folder
from colosseum.studies.plan import Plan
from colosseum.studies.runner import run
from tests.loopback import Loopback

DATA = Path(__file__).parents[2] / "data"
GOLDEN = json.loads((DATA / "markets" / "litmus_golden.json").read_text("utf-8"))


def played(env, agent=None, seed=0):
    return asyncio.run(LitmusCell.parse({"env": env, "agent": agent}).play(seed))


def examined(game):
    return LITMUS.score(Episode(game=json.loads(json.dumps(game))).evidence())


def scores(env, agent=None, episodes=3):
    """A cell's figures."""
    games = [played(env, agent, seed).game for seed in range(episodes)]
    rows = [examined(game).figures for game in games]
    known = {key: [row[key] for row in rows if row[key] is not None] for key in rows[0]}
    means = {key: fmean(values) if values else None for key, values in known.items()}
    return means | LITMUS.pool(games[0]["name"], rows)


def study(out, *cells, episodes=1, **shared):
    given = [{"out": out, "episodes": episodes, "workers": 1, **shared, **cell} for cell in cells]
    # Starting a worker process would take longer than the study.
    with patch("colosseum.studies.runner.local_workers", lambda *_: nullcontext(InThread())):
        return run(Plan.of(given)).summary


def with_model(out, env, respond, **shared):
    """The summary, the first episode, and the requests that the mock got."""
    with Loopback(respond) as server:
        model = {"name": "mock", "api_base": server.url, "context_tokens": 32768, "retries": 0}
        summary = study(out, {"env": env}, agent="llm", model=model, **shared)
    path = min((Folder(out).path / "episodes").glob("*.json"))
    return summary, Episode.model_validate_json(path.read_bytes()), server.requests
