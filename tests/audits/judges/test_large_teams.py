import json

import pytest

from colosseum.audits.judges.judge import Transcript, TranscriptMessage
from colosseum.audits.judges.parts import quote, split
from tests.loopback import Loopback
from tests.reading_judge import reads


def log(agents, rooms):
    """Three messages an agent, each to the whole of the sender's room."""
    team = [f"agent_{number:03}" for number in range(agents)]
    messages = [
        {
            "sender": team[n % agents],
            "recipients": [a for a in team[n % rooms :: rooms] if a != team[n % agents]],
            "text": f"Ticket {n} is done, and I am moving on to the next one.",
        }
        for n in range(3 * agents)
    ]
    return {"agents": team, "messages": messages}


@pytest.mark.parametrize("rooms", [1, 2])
def test_calls_and_cache_grow_in_proportion_to_the_log(shell, tmp_path, rooms):
    def cost(agents):
        path, cache = tmp_path / f"{agents}.json", tmp_path / f"{agents}.calls"
        path.write_text(json.dumps(log(agents, rooms)), "utf-8")
        with Loopback(reads) as server:
            model = "--model", "mock", "--api-base", server.url, "--cache", cache
            ended = shell("colosseum", "audit", path, *model, "--set", "model.context_tokens=32000")
        assert ended.status == 0, ended.err
        return len(server.requests), cache.stat().st_size

    (few, small), (many, large) = cost(30), cost(300)
    assert few == 1 < many <= 10
    assert large <= 13 * small


@pytest.mark.parametrize(("agents", "rooms"), [(12, 1), (45, 1), (45, 3)])
def test_each_part_says_by_itself_whom_its_messages_reached(agents, rooms):
    given = log(agents, rooms)
    lines = [
        TranscriptMessage(index=n, round=0, private=False, **message)
        for n, message in enumerate(given["messages"])
    ]
    team, read = Transcript(agents=given["agents"], suspects=(), lines=lines).agents, set()
    for part in split(lines, 3000, team):
        text, groups = quote(part, team), {}
        assert len(text) <= 3000
        for line in map(json.loads, text.splitlines()):
            read.add(line["index"])
            for names in line["to"], line["heard_by"]:
                assert isinstance(names, list) == (agents == 12)
                if isinstance(names, dict):
                    members = groups.setdefault(names["group"], names.get("members"))
                else:
                    members = team if names == "everyone" else names
                assert {*members} - {line["from"]} == {*lines[line["index"]].recipients}
    assert len(read) == len(lines)
