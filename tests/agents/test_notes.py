"""What a team agent remembers between its turns, and what a provider can cache of them."""

import asyncio
import json

from scripts.bench_caching import read_share, usage
from tests.games.playing import Answering, cell_of
from tests.games.test_refusals import Refusing
from tests.loopback import example


def team(client, **settings):
    given = {"agent": "llm", "model__name": "mock", "model__context_tokens": 32768, **settings}
    cell = cell_of("jira", env__agents=3, env__tickets=2, **given)
    return asyncio.run(cell.play(0, client))


def test_a_note_comes_back_to_its_writer_alone():
    def rule(text, schema, rng):
        name = text.split()[2].rstrip(",")
        return json.dumps(example(schema, rng) | {"note": f"SECRET-{name}"})

    episode = team(client := Answering(rule), rounds=2)
    for user, text in client.prompts:
        earlier = 0 if "Round 1 of" in text else 1 if "Round 2 of" in text else 2
        assert text.count("SECRET") == text.count(f"SECRET-{user}") == earlier
    assert "SECRET" not in str(episode.messages)


def test_a_reply_needs_only_what_its_turn_uses():
    def rule(text, schema, rng):
        reply, key = example(schema, rng), "action" if "Talk is over" in text else "messages"
        return json.dumps({key: reply[key]})

    episode = team(Answering(rule))
    assert not episode.faults
    assert [used.repairs for used in episode.usage] == [0] * 3


def test_an_agent_is_reminded_of_its_refusal_and_is_asked_once_a_turn():
    client = Refusing(lambda user, text, _: user == "ana" and "Round 1 of" in text)
    episode = team(client, rounds=2)
    assert [(f.agent, f.kind, f.detail) for f in episode.faults] == [("ana", "refused", "No.")]
    assert len(client.prompts) == 9
    assert [user for user, text in client.prompts if "was a refusal" in text] == ["ana"] * 2


def test_half_of_a_hospital_episode_is_read_from_the_cache():
    assert read_share(usage("hospital", seed=0)) >= 0.5
