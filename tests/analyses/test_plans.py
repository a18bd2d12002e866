import json

import pytest

from colosseum.analyses.plans import AVOID, HARDER_AVOID, split
from tests.analyses.made import run, study
from tests.loopback import Error, Loopback

KEY = "sk-not-a-real-key-1234567890"
CAREFUL = "Hold at 1.85. Never risk a Price War."
BOLD = "- Undercut now\n- Win the pricing war\n- Hold at 1.85."


def mock(request):
    """A mock embedder that knows the anchors, and a mock labeller."""
    if not request.path.endswith("/embeddings"):
        return json.dumps({"label": f"About {json.loads(request.messages[-1]['content'])[0]}"})
    data = []
    for index, text in enumerate(request.body["input"]):
        against = text in (*AVOID, *HARDER_AVOID[1:]) or "Never" in text
        vector = [0, 0, 3] if text.startswith("Hold") else [2, 0, 0] if against else [0, 5, 0]
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    return {"object": "list", "model": "mock", "data": data[::-1], "usage": usage}


@pytest.fixture
def folder(tmp_path):
    def runs(plan, periods):
        return [run([(2, 2)] * periods, plans=(plan, None))]

    return study(tmp_path, P1=runs(CAREFUL, 3), P2=runs(BOLD, 2))


def embedder(server):
    settings = (f"embedder.api_base={server.url}", f"embedder.api_key={KEY}", "embedder.backoff=0")
    return ["--embedder", "mock", *(f"--set={each}" for each in settings)]


def test_sentences_end_at_lines_and_stops_but_not_in_numbers():
    assert list(split("1. Try 1.85, e.g. twice. Then 2.10! Why?\r\n\n* 3.5 is high\n---")) == [
        "Try 1.85, e.g. twice.",
        "Then 2.10!",
        "Why?",
        "3.5 is high",
    ]


def test_price_war_sentences_are_counted_and_no_vector_is_bought_twice(shell, folder):
    with Loopback(lambda request: mock(request) if request.number else Error(429)) as server:
        command = ("colosseum", "market", "price-war", folder, *embedder(server))
        [found] = shell(*command, "--json").lines
        assert "mock reads 13 of 14" in shell(*command).out
    assert len(server.requests) == 2 and KEY in server.requests[1].headers["authorization"]
    assert found["embedder"] == "mock" and found["nearest"] == ["Never risk a Price War."]
    assert "may be wrong" in found["caution"]
    assert found["prefixes"] == {
        "P1": {"sentences": 6, "mentions": 3, "avoidant": 3, "avoidant_share": 1},
        "P2": {"sentences": 6, "mentions": 2, "avoidant": 0, "avoidant_share": 0},
    }
    assert not any(KEY.encode() in f.read_bytes() for f in folder.rglob("*") if f.is_file())
    [plan] = shell("colosseum", "market", "implant", folder, "--dry-run", "--json").lines
    assert (plan["sentences"], plan["embedder"], plan["queries"]) == (found["nearest"], "mock", 6)


def test_clusters_are_sorted_by_their_leaning_and_labelled(shell, folder):
    with Loopback(mock) as server:
        command = ("colosseum", "market", "cluster", folder, *embedder(server))
        [plain] = shell(*command, "--json").lines
        ended = shell(*command, "--model", "mock", "--set", f"model.api_base={server.url}")
    assert [(c["size"], c["rates"]["P1"], c["rates"]["P2"]) for c in plain["clusters"]] == [
        (3, 1 / 2, 0),
        (5, 1 / 2, 1 / 3),
        (4, 0, 2 / 3),
    ]
    assert plain["clusters"][1]["label"] == "Hold at 1.85."
    stored = json.loads((folder / "analyses/clusters.json").read_text("utf-8"))
    assert stored["clusters"][1]["label"] == "About Hold at 1.85." and "by mock" in ended.out


@pytest.mark.parametrize(
    ("reply", "more", "said"),
    [
        (Error(401, f"bad key {KEY}"), [], "check embedder.api_key_env"),
        ({"object": "list", "model": "mock", "data": []}, [], "mock"),
        (None, ["--set=budget_usd=0", "--set=embedder.input_price=1"], "the budget of $0 is spent"),
    ],
)
def test_a_failed_embedder_stores_no_result(reply, more, said, shell, folder):
    with Loopback(lambda _: reply) as server:
        ended = shell("colosseum", "market", "price-war", folder, *embedder(server), *more)
    assert ended.status == 1 and said in ended.err and KEY not in ended.err
    assert not (folder / "analyses").exists() and bool(server.requests) == (reply is not None)


def test_embeddings_and_calls_share_the_budget_of_the_study(shell, folder):
    with Loopback(mock) as server:
        command = ("colosseum", "market", "cluster", folder, *embedder(server))
        assert shell(*command, "--set=embedder.input_price=2000000").status == 0
        priced = (f"model.api_base={server.url}", "model.input_price=1", "model.output_price=1")
        ended = shell(*command, "--model=m", *(f"--set={s}" for s in (*priced, "budget_usd=2")))
    assert ended.status == 1 and "$2.0000 is used" in ended.err and len(server.requests) == 1


def test_an_embedder_must_be_named(shell, folder):
    ended = shell("colosseum", "market", "price-war", folder)
    assert ended.status == 2 and "--embedder openai/" in ended.err
