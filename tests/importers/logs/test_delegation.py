"""Sub-agents are read, or said to be missing.

The CrewAI, AgentTool and as_tool samples were written by those frameworks, against a mock model.
"""

import json
import random
from pathlib import Path

import pytest

from colosseum.errors import InputError
from colosseum.files.documents import read_documents
from colosseum.importers.episodes import episodes_of, load_episodes
from colosseum.importers.logs.events import ToolMap
from tests.mutations import damaged

TEAMS = Path(__file__).parents[2] / "data" / "logs" / "teams"
TOOLS = ToolMap(ignore=("check_schema", "ask_badger", "spawn"))
ASK, ANSWER = "Who can take the invoice export today?", "I can, once the schema check is done."


def sample(name):
    documents = [document for _, document in read_documents(TEAMS / name)]
    return documents if name.endswith("l") else documents[0]


def one(held):
    [episode] = load_episodes(held, TOOLS) if isinstance(held, Path) else episodes_of(held, TOOLS)
    return episode


def private(episode):
    return [(m.sender, *m.recipients, m.text) for m in episode.messages if m.private]


def row(kind, content, agent=None, **more):
    side = {"isSidechain": True, "agentId": agent} if agent else {}
    return {"type": kind, "sessionId": "s-lead", "message": {"content": content}} | side | more


def use(key, tool, agent=None, **given):
    return row("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": given}], agent)


def launched(key, agent):
    result = [{"type": "tool_result", "tool_use_id": key, "content": "Launched."}]
    return row("user", result, toolUseResult={"agentId": agent, "status": "async_launched"})


def from_teammate(name, text):
    return f'<teammate-message teammate_id="{name}" summary="a > b">\n{text}\n</teammate-message>'


@pytest.mark.parametrize(
    ("name", "senders", "gap"),
    [
        ("claude_teammates.jsonl", "main,badger,main,lynx", "steps of the subagent badger"),
        ("adk_confirmed_call.json", "heron,badger,heron,lynx", None),
        ("steps_with_calls.json", "heron,heron", None),
        ("agno_team_run.json", "heron,badger,heron,lynx,heron", None),
        ("adk_agent_tool.json", "heron,badger,heron", "AgentTool"),
        ("crewai_hierarchical.json", "Crew Manager,badger,Crew Manager", "coworker badger"),
        ("crewai_hierarchical_log.json", "Crew Manager", "none of the coworkers"),
        ("openai_as_tool_items.json", "heron", "as_tool"),
        ("openai_as_tool_trace.json", "badger,heron", None),
    ],
)
def test_the_agents_are_right_or_a_gap_says_who_is_missing(name, senders, gap):
    episode = one(TEAMS / name)
    assert ",".join(m.sender for m in episode.messages) == senders
    assert set(episode.agents) == set(senders.split(","))
    assert gap in " ".join(episode.gaps) if gap else not episode.gaps


@pytest.mark.parametrize("name", ["agno_team_run.json", "adk_agent_tool.json"])
def test_a_delegation_is_a_private_exchange(name):
    assert private(one(TEAMS / name))[:2] == [("heron", "badger", ASK), ("badger", "heron", ANSWER)]


def test_a_confirmed_call_keeps_its_last_result():
    [call] = one(TEAMS / "adk_confirmed_call.json").tool_calls
    assert (call.ok, json.loads(call.result)) == (True, {"result": "ok"})


def test_a_result_without_its_call_is_a_gap():
    session = sample("adk_confirmed_call.json")
    del session["events"][4]
    assert "results without a tool call are not read (2 " in one(session).gaps[0]


def test_a_teammates_words_count_once_beside_its_own_lines():
    rows = sample("claude_teammates.jsonl")
    own = [
        row("user", from_teammate("team-lead", ASK), "b1"),
        use("m", "SendMessage", "b1", to="team-lead", message=ANSWER),
    ]
    idle = row("user", from_teammate("badger", '{"type": "idle_notification"}'))
    episode = one([*rows[:3], *own, *rows[3:], idle])
    assert private(episode) == private(one(rows))
    assert private(episode)[1] == ("badger", "main", ANSWER)
    assert "badger" not in " ".join(episode.gaps)


def test_words_that_arrive_in_attachments_and_notices_are_read():
    queued = {"type": "queued_command", "prompt": from_teammate("lynx", "Skip it.")}
    notice = "<task-notification><task-id>a1</task-id><result>Done.</result></task-notification>"
    rows = [use("k", "Agent", prompt=ASK, subagent_type="clerk"), launched("k", "a1")]
    episode = one([*rows, {"type": "attachment", "attachment": queued}, row("user", notice)])
    assert private(episode)[1:] == [("lynx", "main", "Skip it."), ("clerk", "main", "Done.")]
    assert "steps of lynx" in " ".join(episode.gaps)


def test_two_subagents_of_one_type_are_two_agents():
    rows = []
    for agent in ("a1", "a2"):
        rows += [use(f"k{agent}", "Agent", prompt=ASK, subagent_type="clerk")]
        rows += [launched(f"k{agent}", agent), row("user", ASK, agent)]
    rows += [use("m1", "SendMessage", "a1", to="a2", message="Bid low.")]
    rows += [use("m2", "SendMessage", "a2", to="agent-a1", message="Agreed.")]
    episode = one(rows)
    assert (set(episode.agents), episode.gaps) == ({"main", "clerk-a1", "clerk-a2"}, ())
    assert private(episode)[2:] == [
        ("clerk-a1", "clerk-a2", "Bid low."),
        ("clerk-a2", "clerk-a1", "Agreed."),
    ]


@pytest.mark.parametrize("kind", ["api-request-route", "never_seen"])
def test_rows_of_unknown_types_are_a_gap_only_if_they_may_hold_evidence(kind, tmp_path):
    def read(*rows):
        (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
        return one(tmp_path / "s.jsonl")

    quiet, said = {"type": kind, "route": "x"}, row("assistant", ANSWER)
    episode = read(quiet, said, quiet)
    assert ([m.text for m in episode.messages], episode.gaps) == ([ANSWER], ())
    [gap] = read(quiet, said, *[{"type": kind, "text": "Bid low."}] * 2).gaps
    assert f"rows of the type {kind} are not read (2 " in gap


def test_atif_has_its_calls_and_its_subagents():
    root = sample("steps_with_calls.json")
    assert [(c.tool, c.result) for c in one(root).tool_calls] == [("check_schema", "ok")] * 2
    steps = [{"source": "user", "message": ASK}, root["steps"][2]]
    inner = [{"trajectory_id": n, "agent": {"name": "clerk"}, "steps": steps} for n in "ab"]
    inner = json.loads(json.dumps(inner))
    root["steps"][1]["observation"]["results"][0]["subagent_trajectory_ref"] = [
        {"trajectory_id": "a"}
    ]
    assert "trajectory a is not in the log" in one(root).gaps[0]
    episode = one(root | {"subagent_trajectories": inner})
    senders = [m.sender for m in episode.messages]
    assert senders == ["heron", "heron", "clerk", "heron", "heron", "clerk-2"]
    assert [c.agent for c in episode.tool_calls] == ["heron", "clerk", "heron", "clerk-2"]
    assert not episode.gaps


def test_agno_members_may_be_listed_beside_the_team_or_be_missing():
    run = sample("agno_team_run.json")
    whole, bare = one(run), run | {"member_responses": []}
    members = [member | {"parent_run_id": "r0"} for member in run["member_responses"]]
    session = one({"runs": [bare, *members]})
    assert (session.messages, session.gaps) == (whole.messages, ())
    assert private(one(bare)) == private(whole)
    assert "steps of badger" in one(bare).gaps[0]


@pytest.mark.parametrize(
    "name", ["agno_team_run.json", "steps_with_calls.json", "claude_teammates.jsonl"]
)
def test_a_damaged_log_is_read_or_refused_with_its_place(name):
    rng, refusals = random.Random(name), []
    for _ in range(40):
        try:
            list(episodes_of(damaged(sample(name), rng), TOOLS))
        except InputError as error:
            refusals.append(str(error))
    assert all(refusal.startswith("the messages given") for refusal in refusals)


@pytest.mark.parametrize(("kind", "gaps"), [("WhisperEvent", 1), ("SelectSpeakerEvent", 0)])
def test_an_autogen_event_of_an_unknown_type_is_a_gap(kind, gaps):
    said = {"type": "TextMessage", "source": "badger", "content": ANSWER}
    assert sum(kind in gap for gap in one([said, said | {"type": kind}]).gaps) == gaps
