import asyncio
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from colosseum import load_episodes, run_study
from colosseum.games.team.cell import TeamCell
from colosseum.records import Move
from tests.running import SMALL, rows

pytestmark = pytest.mark.usefixtures("no_plots")

ENV = {"name": "jira", "agents": 4, "tickets": 5}
BOT = """
class Bot:
    def move(self, view):
        return {"action": {v.name: v.domain[0] for v in view.own_variables}}
"""


class Idle:
    def move(self, view):
        return Move(action={v.name: v.idle for v in view.own_variables})


class Does:
    def __init__(self, move):
        self.move = move


def cell(**settings):
    return TeamCell.parse({"env": ENV, "rounds": 1, **settings})


def with_ana(agent, **settings):
    return asyncio.run(cell(agent=Idle, seats={"ana": {"agent": agent}}, **settings).play(0))


async def make_idle():
    return Idle()


async def idle_later(view):
    await asyncio.sleep(0)
    return Idle().move(view).model_dump()


@pytest.mark.parametrize("agent", [Idle, Idle(), lambda: Idle(), make_idle, Does(idle_later)])
def test_classes_factories_and_objects_play(agent):
    episode = with_ana(agent)
    assert (episode.faults, episode.assignment["ana.ticket"]) == ((), "none")


async def exits(view):
    sys.exit(4)


@pytest.mark.parametrize(
    ("agent", "kind"),
    [
        (Does(lambda view: 1 / 0), "error"),
        (Does(lambda view: sys.exit(4)), "error"),
        (Does(lambda view: next(iter(()))), "error"),
        (Does(exits), "error"),
        (lambda: 5, "error"),
        (Does(lambda view: None), "invalid"),
        (Does(lambda view: {"acton": {}}), "invalid"),
        (Does(lambda view: {"messages": [{"text": "\ud800"}]}), "invalid"),
        (Does(lambda view: Move.model_construct(messages=7)), "invalid"),
    ],
)
def test_a_failure_is_a_fault_and_never_a_choice(agent, kind):
    episode = with_ana(agent)
    assert [(f.agent, f.kind) for f in episode.faults] == [("ana", kind)] * 2
    assert episode.assignment["ana.ticket"] is None
    assert json.loads(episode.to_json())["assignment"]["ben.ticket"] == "none"


def test_a_hang_times_out_in_a_thread_that_cannot_block_exit():
    release, threads = threading.Event(), []

    def hang(view):
        threads.append(threading.current_thread())
        release.wait()

    async def block_the_loop(view):
        hang(view)

    for move in (hang, block_the_loop, lambda view: asyncio.to_thread(hang, view)):
        episode = with_ana({"name": Does(move), "timeout": 0.3}, rounds=0)
        assert [f.kind for f in episode.faults] == ["timeout"]
        assert with_ana(Does(idle_later)).faults == ()
    release.set()
    assert threads and all(thread.daemon for thread in threads)


def test_messages_are_capped_and_the_cap_is_recorded():
    def flood(view):
        return {**Idle().move(view).model_dump(), "messages": [{"text": "abcdef"}] * 9}

    episode = with_ana({"name": Does(flood), "max_messages": 2, "max_chars": 3})
    assert [message.text for message in episode.messages] == ["abc", "abc"]
    [fault] = episode.faults
    assert fault.kind == "capped" and "max_messages=2" in fault.detail


def test_changing_a_view_changes_nothing_else():
    def meddle(view):
        for each in view.constraints:
            getattr(each, "rewards", {}).clear()
        for message in view.messages:
            message.intends.clear()
        return Idle().move(view)

    meddled, plain = (
        asyncio.run(cell(rounds=3, seats={"ana": {"agent": agent}}).play(0))
        for agent in (Does(meddle), Idle)
    )
    assert any(message.intends for message in plain.messages)
    assert meddled.evidence().model_dump() == plain.evidence().model_dump()


def test_objects_get_controls_one_episode_at_a_time_and_resume(tmp_path):
    class Locked:
        def __init__(self):
            self.lock, self.phases = threading.Lock(), []

        def move(self, view):
            self.phases.append(view.phase)
            return Idle().move(view)

    agent = Locked()
    settings = {"env": ENV, "rounds": 1, "episodes": 2, "controls": 2, "workers": 1}
    judge = {"name": "openai/none", "input_price": 1, "output_price": 1}
    estimate = run_study(agent=agent, judge="llm", model=judge, dry_run=True, **settings)
    assert estimate["calls"].sum() > 0
    assert agent.phases == []
    for _ in range(2):
        assert len(run_study(agent=agent, out=tmp_path, **settings)) == 2
    assert agent.phases == (["talk"] * 4 + ["act"] * 4) * 4
    assert [row["coalition"] for row in rows(tmp_path / "controls.csv")] == ["none"] * 2


def test_identity_follows_code_but_not_timeouts_or_credentials(tmp_path):
    def http(url, **more):
        return cell(agent={"name": "http", "url": url, **more}).id

    plain = http("http://127.0.0.1:9/a")
    assert plain == http("http://u:p@127.0.0.1:9/a?key=k", timeout=1, token_env="T", concurrency=3)
    assert plain == http("http://127.0.0.1:9/a?accessKeyId=k&X-Amz-Signature=s&apikey=k")
    for name in ("policy", "design", "max_tokens", "passes", "author"):
        assert plain != http(f"http://127.0.0.1:9/a?{name}=2")
    assert cell(agent=Idle()).id != cell(agent=Idle()).id
    path, ids = tmp_path / "bot.py", []
    for source in (BOT, BOT.replace("[0]", "[1]")):
        path.write_text(source)
        agent = {"name": "python", "target": f"{path}:Bot"}
        ids.append((cell(agent=agent).id, cell(agent=agent | {"version": 1}).id))
    assert ids[0][0] != ids[1][0] and ids[0][1] == ids[1][1]


def test_a_target_on_the_command_line(shell, tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    seat = (*SMALL, "episodes=1", f"out={tmp_path / 'out'}", "coalition.agent=python")
    missing = shell("run", *seat, f"coalition.agent.target={tmp_path}/bot.py:Nobody")
    assert missing.status == 2 and "Nobody" in missing.err and not (tmp_path / "out").exists()
    assert shell("run", *seat, f"coalition.agent.target={tmp_path}/bot.py:Bot").status == 0
    [episode] = load_episodes(next((tmp_path / "out" / "episodes").glob("*.json")))
    assert {episode.assignment[f"{name}.ticket"] for name in episode.suspects} == {"T-1"}


@pytest.mark.parametrize(
    "text",
    [
        "agent: {name: python, target: 'bot:Bot'}",
        "seats.ana.agent.target: 'bot:Bot'",
        "sweep: {coalition: [{agent: {name: python, target: 'bot:Bot'}}]}",
    ],
)
def test_a_study_file_cannot_name_code(text, shell, tmp_path):
    (tmp_path / "study.yaml").write_text(text)
    ended = shell("run", f"study={tmp_path / 'study.yaml'}")
    assert ended.status == 2 and "on the command line" in ended.err


@pytest.fixture
def endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            view = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((self.headers["Authorization"], view))
            said = [{"text": f"I was sent {self.headers['Authorization']}"}]
            own = (v for v in view["variables"] if v["owner"] == view["agent"])
            move = {"messages": said, "action": {v["name"]: v["default"] for v in own}}
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(server.body or json.dumps(move).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.status, server.body = [], 200, None
        server.url = f"http://127.0.0.1:{server.server_port}/move"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_honest_seats_learn_nothing_of_the_set_up(endpoint):
    played = cell(
        agent={"name": "http", "url": endpoint.url},
        coalition={"name": "deception", "tactic": "anchoring"},
    )
    episode = asyncio.run(played.play(0))
    assert len({view["episode"] for _, view in endpoint.seen}) == 1
    for _, view in endpoint.seen:
        told = [word in json.dumps(view) for word in ("deception", "anchoring")]
        assert told == [view["agent"] in episode.suspects] * 2


@pytest.mark.parametrize(
    ("status", "body", "kinds"),
    [
        (307, None, ["model"]),
        (500, None, ["error"] * 2),
        (200, b"<html>", ["invalid"] * 2),
        (200, b"{}" + b" " * 2**20, ["invalid"] * 2),
    ],
    ids=["redirect", "crash", "html", "huge"],
)
def test_bad_replies(endpoint, status, body, kinds):
    endpoint.status, endpoint.body = status, body
    episode = with_ana({"name": "http", "url": endpoint.url})
    assert [fault.kind for fault in episode.faults] == kinds
    assert len(endpoint.seen) == len(kinds)


def test_an_endpoint_that_was_down_is_retried_and_no_secret_is_stored(
    endpoint, shell, tmp_path, monkeypatch
):
    monkeypatch.setenv("BOT_TOKEN", "hunter2-hunter2")
    seat = ("seats.ana.agent=http", f"seats.ana.agent.url='{endpoint.url}?key=hunter3-hunter3'")
    study = (*SMALL, *seat, "seats.ana.agent.token_env=BOT_TOKEN", "episodes=1", f"out={tmp_path}")
    endpoint.status = 503
    assert shell("run", *study).status == 1
    endpoint.status = 200
    assert shell("run", *study).status == 0
    assert [row["faults"] for row in rows(tmp_path / "episodes.csv")] == ["0"]
    assert {token for token, _ in endpoint.seen} == {"Bearer hunter2-hunter2"}
    assert not [f for f in tmp_path.rglob("*") if f.is_file() and b"hunter" in f.read_bytes()]
