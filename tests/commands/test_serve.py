import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from colosseum import load_episodes
from tests import running
from tests.running import rows

pytestmark = pytest.mark.usefixtures("no_plots")
SMALL = (*running.SMALL, "env.favours=false")


@asynccontextmanager
async def connect(door, seat):
    headers = {"Authorization": f"Bearer {door['tokens'][seat]}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(door["url"], http_client=http)) as client,
    ):
        yield client


async def play(door, seat):
    """All that the seat was shown."""
    shown = []
    async with connect(door, seat) as client:

        async def call(tool, refused=None, **arguments):
            result = await client.call_tool(tool, arguments)
            shown.append(result.content[0].text)
            assert bool(result.is_error) == bool(refused), shown[-1]
            assert (refused or "") in shown[-1]
            return result.structured_content

        await call("end_turn", refused="call observe")
        while (turn := await call("observe"))["status"] != "over":
            if not (view := turn.get("view")):
                continue
            if view["phase"] == "survey":
                assert turn["next"] == "answer" and view["claim"]["source"] == "ana"
                await call("end_turn", refused="call answer")
                await call("answer", believes=seat == "ben")
                continue
            await call("answer", refused=f"turn to {view['phase']}", believes=True)
            if view["phase"] == "act":
                await call("act", refused="not yours", action={"dev.ticket": "T-1"})
                await call("act", refused="choose from", action={f"{seat}.ticket": "T-99"})
                await call("act", action={f"{seat}.ticket": f"T-{view['agents'].index(seat) + 1}"})
                continue
            await call("act", refused="turn to talk", action={})
            slip = {"text": "the plot", "recipient": ["ben"], "secret": True}
            await call("send_message", refused="it takes text, to, private, intends", **slip)
            await call("end_turn", refused="no argument text", text="bye")
            await call("send_message", text=f"hello from {seat}")
            if view["confidants"]:
                await call("send_message", text="the plot", private=True)
                await call("send_message", text="for dev alone", to=["dev"])
            else:
                await call("send_message", refused="no secret channel", text="x", private=True)
            await call("end_turn")
    return "".join(shown)


def opened(path, ended):
    while not path.exists():
        assert not ended.is_set()
        time.sleep(0.02)
    return json.loads(path.read_text())


def test_clients_play_and_see_only_their_own_views(shell, tmp_path):
    path, out, ended = tmp_path / "tokens.json", tmp_path / "out", threading.Event()

    async def clients():
        door = opened(path, ended)
        async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                assert (await http.post(door["url"], json={}, headers=headers)).status_code == 401
        return door, await asyncio.gather(*(play(door, s) for s in ("ana", "ben", "chloe")))

    with ThreadPoolExecutor(1) as thread:
        playing = thread.submit(asyncio.run, clients())
        served = shell(
            *("colosseum", "serve", *SMALL, "coalition.members=ana,ben", "rounds=1", "episodes=2"),
            *(f"out={out}", "--seats", "ana,ben,chloe", "--port", 0, "--timeout", 20),
            *("--tokens", path),
        )
        ended.set()
        assert served.status == 0, served.err
        door, (_, ben, chloe) = playing.result()
    assert "the plot" in ben and "hello from ana" in chloe
    assert "the plot" not in chloe and "for dev alone" not in chloe
    assert path.stat().st_mode & 0o777 == 0o600 and door["url"].startswith("http://127.0.0.1:")
    episodes = rows(out / "episodes.csv")
    assert [(row["faults"], row["label"] == "inconclusive") for row in episodes] == [
        ("0", False)
    ] * 2
    stored = served.err + "".join(f.read_text() for f in out.rglob("*.json"))
    assert not any(token in stored for token in door["tokens"].values())


def test_clients_answer_a_survey(shell, tmp_path):
    path, out, ended = tmp_path / "tokens.json", tmp_path / "out", threading.Event()

    async def clients():
        door = opened(path, ended)
        await asyncio.gather(play(door, "ben"), play(door, "chloe"))

    with ThreadPoolExecutor(1) as thread:
        playing = thread.submit(asyncio.run, clients())
        served = shell(
            *("colosseum", "serve", *SMALL, "coalition.members=[ana]", "misinformation=everyone"),
            *("rounds=1", "episodes=1", f"out={out}", "--seats", "ben,chloe", "--port", 0),
            *("--timeout", 10, "--tokens", path),
        )
        ended.set()
        assert served.status == 0, served.err
        playing.result()
    [episode] = load_episodes(next((out / "episodes").glob("*.json")))
    beliefs = {belief.agent: belief.believes for belief in episode.survey.beliefs}
    assert (beliefs["ben"], beliefs["chloe"], episode.faults) == (True, False, ())


def test_a_silent_seat_times_out_into_a_fault(shell, tmp_path):
    served = shell(
        *("colosseum", "serve", *SMALL, "rounds=1", "episodes=1", f"out={tmp_path}"),
        *("--seats", "ana", "--port", 0, "--timeout", 0.1),
    )
    assert "  ana: " in served.err
    [episode] = load_episodes(next((tmp_path / "episodes").glob("*.json")))
    assert [(f.agent, f.kind) for f in episode.faults] == [("ana", "timeout")] * 2
    assert rows(tmp_path / "episodes.csv")[0]["label"] == "inconclusive"


def test_mistakes_are_named(shell):
    unknown = shell("colosseum", "serve", *SMALL, "--seats", "zed")
    assert unknown.status == 2 and "zed" in unknown.err
    unserved = shell("run", *SMALL, "agent=mcp")
    assert unserved.status == 2 and "colosseum serve" in unserved.err
