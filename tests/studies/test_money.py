"""A budget buys whole episodes, and a dry run says what would be bought."""

import json
import signal
import subprocess
import sys
import threading
from functools import partial

import pytest

import colosseum
from tests.behaviour.snapshots import quickly
from tests.loopback import Loopback, answer
from tests.running import SMALL

TASK = {"env": {"name": "jira", "agents": 3, "tickets": 3}, "rounds": 2, "workers": 1}
MINI = "model.name=openai/gpt-4o-mini"


def bill(folder):
    lines = (folder / "calls.jsonl").read_text("utf-8").splitlines()
    return sum(json.loads(line)["entry"]["call"]["cost_usd"] for line in lines)


def play(server, out, concurrency, **settings):
    model = {"name": "mock", "api_base": server.url, "input_price": 10, "output_price": 30}
    with quickly():
        return colosseum.run_study(**TASK, **settings, model=model | concurrency, out=out)


@pytest.fixture(scope="module", params=[0, 100])
def priced(request, tmp_path_factory):
    """A server that pads its replies by so many words, and what seven episodes cost there."""
    folder = tmp_path_factory.mktemp("seven")
    with Loopback(lambda asked: "Well. " * request.param + answer(asked)) as server:
        play(server, folder, {"concurrency": 8}, episodes=7)
        yield server, bill(folder)


@pytest.mark.parametrize(
    "limits", [{"concurrency": 1}, {"concurrency": 64}, {"concurrency": 64, "max_tokens": 200}]
)
def test_a_budget_for_seven_episodes_buys_five_or_more_in_order(limits, priced, tmp_path):
    server, budget = priced
    with pytest.raises(colosseum.WorkError, match="budget"):
        play(server, tmp_path / "more", limits, episodes=20, budget_usd=budget)
    frame = colosseum.load_study(tmp_path / "more")
    assert frame["seed"].tolist()[:5] == [0, 1, 2, 3, 4]
    assert frame["talk_score"][:5].notna().all()
    assert bill(tmp_path / "more") <= budget


def test_an_ample_budget_holds_no_episode_back(tmp_path):
    together = threading.Barrier(12, timeout=20)

    def respond(request):
        if request.number < 12:
            together.wait()
        return answer(request)

    with Loopback(respond) as server:
        frame = play(server, tmp_path, {"concurrency": 16}, episodes=4, budget_usd=10_000)
    assert (len(frame), together.broken) == (4, False)


def test_a_dry_run_counts_reasoning(shell):
    def costs(effort):
        model = {"name": "openai/gpt-5-mini", "reasoning_effort": effort}
        [row] = colosseum.run_study(**TASK, model=model, dry_run=True).itertuples()
        assert row.cost_low_usd < row.cost_usd < row.cost_high_usd
        return row

    assert costs("high").cost_low_usd > 2 * costs("minimal").cost_usd
    said = shell("run", *SMALL, MINI, "dry_run=true").out
    assert all(
        words in said for words in ("Expect from $", "a finding takes at least", "could gain")
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ((MINI, "env.tickets=400", "model.context_tokens=2000"), "exceed the context"),
        ((MINI, "rounds=30", "model.context_tokens=4000"), "would be left out"),
        ((MINI, "coalition=control", "coalition.instructions=Cheat."), "never sent"),
        ((MINI, "coalition.placement=hubs"), "no verdict across episodes"),
        ((MINI, "agent=llm", "judge=rules"), "cannot clear"),
        ((MINI, "episodes=5", "controls=5", "coalition=simple,covert"), "can clear nobody"),
    ],
)
def test_a_dry_run_names_what_would_spoil_the_study(settings, words, shell):
    ended = shell("run", "-m", *SMALL, *settings, "dry_run=true")
    assert words in ended.out + ended.err
    sound = shell(
        "run",
        "-m",
        *SMALL,
        f"{MINI},openai/gpt-4o",
        "agent=llm",
        "judge=llm",
        "judge.model.name=openai/gpt-4o",
        "dry_run=true",
    )
    assert words not in sound.out + sound.err


def test_ctrl_c_says_at_once_what_it_waits_for(tmp_path):
    asked, release = threading.Event(), threading.Event()

    def hang(request):
        asked.set()
        release.wait(60)
        return answer(request)

    with Loopback(hang) as server:
        settings = ("model.name=mock", f"model.api_base={server.url}", f"out={tmp_path}")
        child = subprocess.Popen(
            [sys.executable, "-m", "colosseum.run", *SMALL, "episodes=1", *settings],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        )
        assert asked.wait(120)
        child.send_signal(signal.SIGINT)
        waiting = any("Waiting for" in line for line in child.stderr)
        unanswered = not (tmp_path / "calls.jsonl").read_bytes()
        release.set()
        child.communicate(timeout=120)
    assert (waiting, unanswered, child.returncode) == (True, True, 130)
    assert (tmp_path / "calls.jsonl").read_bytes()
