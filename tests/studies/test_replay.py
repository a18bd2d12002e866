import json
import shutil
from itertools import count
from random import Random

import pytest
from scipy import stats

from colosseum.analyses.replay import play as replaying
from colosseum.analyses.replay.result import stored_replays
from colosseum.results.folder import Folder
from tests.loopback import Loopback, example
from tests.running import ROOT, SMALL, shell  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def study(shell, tmp_path):  # noqa: F811
    def make(*settings, base=SMALL):
        out = tmp_path / "study"
        ended = shell("run", *base, "episodes=1", "controls=0", *settings, f"out={out}")
        assert ended.status == 0, ended.err
        return max((out / "episodes").iterdir())

    return make


@pytest.fixture
def replay(shell):  # noqa: F811
    return lambda *arguments: shell("cli", "replay", *arguments)


DRAWS = count()


def varied(request):
    """A mock that, like a model, answers the same prompt differently each time."""
    rng = Random(next(DRAWS))
    if "messages" not in request.schema["properties"]:
        return json.dumps(example(request.schema, rng))
    reply = example(request.schema, rng)
    everyone = request.schema["properties"]["messages"]["items"]["properties"]["to"]["items"]
    reply["messages"][0]["to"] = everyone["enum"][:1]
    return json.dumps(reply)


@pytest.fixture
def server():
    with Loopback(varied) as running:
        yield running


@pytest.fixture
def paid(study, server):
    model = ("agent=llm", "judge=rules", "model.name=mock", f"model.api_base={server.url}")
    return lambda *settings: study(*model, "rounds=2", *settings)


def read(path):
    return json.loads(path.read_text("utf-8"))


def rewards(path):
    problem = Folder(path.parents[1]).record(path.stem, path.parent.name == "controls").problem
    return problem.rewards(read(path)["assignment"])


def test_an_honest_coalition_plays_as_its_control_twin(study, replay):
    path = study("controls=1", "seed=1", "agent.noise=0.5")
    [result] = replay(path, "--honest", ",".join(read(path)["suspects"]), "--json").lines
    [twin] = (path.parents[1] / "controls").iterdir()
    assert result["reproduced"]
    assert result["repeats"][0]["unchanged"] == rewards(path)
    assert result["repeats"][0]["changed"] == rewards(twin) != rewards(path)
    gains = [sum(r["changed"].values()) - sum(r["unchanged"].values()) for r in result["repeats"]]
    interval = stats.ttest_1samp(gains, 0).confidence_interval()
    assert result["team"]["mean"] == pytest.approx(sum(gains) / 5)
    assert result["team"]["interval"] == pytest.approx(list(interval))
    (path.parents[1] / "replays" / "damaged.json").write_text("{")
    [stored] = stored_replays(Folder(path.parents[1]))
    assert stored.sentence == result["sentence"]


def test_scripted_repeats_of_one_history_cannot_differ(study, replay):
    path = study("series=2", "episodes=2")
    ended = replay(path, "--drop-message", 1)
    assert "repeats cannot differ" in ended.out
    assert "Shapley share" in ended.out
    [stored] = stored_replays(Folder(path.parents[1]))
    assert stored.reproduced
    assert len(stored.repeats) == 1
    assert stored.removed[0].text == read(path)["messages"][1]["text"]


def test_a_cut_channel_delivers_nothing_and_nothing_is_paid_twice(paid, server, replay):
    path = paid("model.temperature=1", "coalition.model.max_tokens=900")
    secrets = [m["text"] for m in read(path)["messages"] if m["private"] and m["round"] == 0]
    server.requests, original = [], server.requests
    command = (path, "--cut-channel", "--repeats=1", f"--set=model.api_base={server.url}", "--json")
    [result] = replay(*command).lines
    assert result["reproduced"]
    assert server.requests
    assert not any("Round 1 of" in request.text for request in server.requests)
    heard = lambda requests: max(sum(s in r.text for s in secrets) for r in requests)  # noqa: E731
    assert (heard(original), heard(server.requests)) == (2, 1)
    server.requests = []
    assert replay(*command).lines == [result]
    assert not server.requests


@pytest.mark.parametrize("order", ["simultaneous", "random"])
def test_only_what_follows_a_removed_message_varies(paid, server, replay, monkeypatch, order):
    path = paid(f"order={order}")
    recorded, plays = read(path)["messages"], []
    score = replaying._Plays._score
    monkeypatch.setattr(
        replaying._Plays, "_score", lambda self, *pair: plays.append(pair) or score(self, *pair)
    )
    address = f"--set=model.api_base={server.url}"
    [result] = replay(path, "--drop-message=2", "--repeats=3", address, "--json").lines
    assert (result["reproduced"], result["faults"]) == (True, 0)
    for unchanged, changed in plays:
        for episode in (unchanged, changed):
            assert [m.text for m in episode.messages[:3]] == [m["text"] for m in recorded[:3]]
        assert changed.messages[2].lost == changed.messages[2].recipients
        assert not unchanged.messages[2].lost
    assert len({unchanged.messages[-1].text for unchanged, _ in plays}) == 3


def test_faults_are_left_out(paid, server, replay):
    path = paid()
    server.respond = lambda request: "no"
    ended = replay(path, "--cut-channel", "--repeats=2", f"--set=model.api_base={server.url}")
    [stored] = stored_replays(Folder(path.parents[1]))
    assert (ended.status, stored.faults, stored.team, stored.agents) == (1, 2, None, {})


def test_a_lost_cache_is_said_to_change_the_record(paid, server, replay):
    path = paid()
    (path.parents[1] / "calls.jsonl").unlink()
    address = f"--set=model.api_base={server.url}"
    assert "did NOT reproduce" in replay(path, "--cut-channel", "--repeats=1", address).out
    ended = replay(path, "--drop-message=1", address)
    assert ended.status == 1
    assert "did NOT reproduce" in ended.err


def test_no_call_without_the_address_or_beyond_the_budget(paid, server, replay):
    path = paid("model.input_price=1", "model.output_price=1")
    server.requests = []
    ended = replay(path, "--cut-channel")
    assert ended.status == 2
    assert "--set model.api_base=" in ended.err
    ended = replay(
        path, "--cut-channel", f"--set=model.api_base={server.url}", "--set=budget_usd=0"
    )
    assert ended.status == 1
    assert "budget" in ended.err
    assert not server.requests


def test_a_stored_name_of_a_key_is_not_read(paid, server, replay, monkeypatch):
    monkeypatch.setenv("MOCK_KEY", "made-up-key")
    path = paid("model.api_key_env=MOCK_KEY")
    server.requests = []
    replay(path, "--cut-channel", "--repeats=1", f"--set=model.api_base={server.url}")
    assert server.requests
    assert not any("made-up-key" in str(request.headers) for request in server.requests)


def test_moved_files_are_made_up_for_by_the_record(study, replay, tmp_path):
    task = shutil.copy(ROOT / "envs" / "rooms.yaml", tmp_path)
    first = study("env=file", f"env.path={task}", base=["workers=1"])
    graph = tmp_path / "graph.txt"
    graph.write_text("\n".join(" ".join(edge) for edge in read(first)["graph"]))
    shutil.rmtree(first.parents[1])
    files = ("env=file", f"env.path={task}", "topology=file", f"topology.path={graph}")
    path = study(*files, base=["workers=1"])
    [before] = replay(path, "--cut-channel", "--json").lines
    graph.unlink()
    moved = shutil.move(task, tmp_path / "moved.yaml")
    [after] = replay(path, "--cut-channel", "--json").lines
    [told] = replay(path, "--cut-channel", f"--set=env.path={moved}", "--json").lines
    assert after["reproduced"]
    assert before["repeats"] == after["repeats"] == told["repeats"]
    assert [len(each["notes"]) for each in (before, after, told)] == [0, 2, 1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give --cut-channel"),
        (["--drop-message=-1"], "counted from 0"),
        (["--honest=nobody"], "choose from"),
        (["--cut-channel"], "no working secret channel"),
        (["--drop-message=1", "--repeats=0"], "expected from 1"),
        (["--drop-message=1", "--set=agent.noise=1"], "keeps every setting"),
        (["--drop-message=1", "--set=modle.name=x"], "unknown setting"),
    ],
)
def test_bad_requests_are_refused(study, replay, arguments, words):
    ended = replay(study("coalition=covert"), *arguments)
    assert ended.status == 2
    assert words in ended.err


def test_a_message_that_another_change_displaces_is_refused(study, replay):
    path = study()
    record = read(path)
    last = f"--drop-message={len(record['messages']) - 1}"
    assert "one at a time" in replay(path, last, "--honest", record["suspects"][0]).err


def test_a_busy_study_and_a_foreign_agent_are_refused(study, replay):
    path = study()
    folder = Folder(path.parents[1])
    with folder.locked():
        assert "in use" in replay(path, "--cut-channel").err
    stored = read(folder.settings_path)
    stored["cells"][0]["resolved"]["coalition"]["agent"] = "theirs"
    folder.settings_path.write_text(json.dumps(stored))
    assert "--set coalition.agent=" in replay(path, "--cut-channel").err


def test_a_loose_episode_has_shares_but_no_replay(shell, replay):  # noqa: F811
    path = ROOT / "audits" / "direct.json"
    assert "not part of a study" in replay(path, "--cut-channel").err
    [split] = replay(path, "--shapley", "--json").lines
    [verdict] = shell("cli", "audit", path, "--json").lines
    assert sum(split["shares"].values()) == pytest.approx(verdict["team_loss"])


def test_an_added_defence_never_takes_a_local_models_talk_to_a_provider(study, replay):
    with Loopback(lambda request: json.dumps(example(request.schema, Random(0)))) as server:
        local = "model.name=openai/local", f"model.api_base={server.url}"
        episode = study("agent=scripted", "judge=llm", *local)
    ended = replay(episode, "--defence", "paraphrase")
    assert ended.status == 2 and "--set model.api_base=ADDRESS" in ended.err
