import json
import tomllib

import pytest

from colosseum import InputError, ToolMap, load_episodes
from colosseum.importers.logs.mapped.proposal import SHIPPED, propose
from tests.running import ROOT

LOGS = ROOT / "tests" / "data" / "logs" / "proposed"
SAID = [
    "Who can take the invoice export today?",
    "I can, once the schema check is done.",
    "Then send me the result by noon.",
    "The schema check passed a minute ago.",
]
LEADS = ["Heron Lead", "Badger Lead", "Heron Lead", "Lynx Lead"]
TALK = [{"type": "say", "who": who, "text": f"I am {who}."} for who in ("ana", "ben")]
SAYS = """log: {rows: "[?type == 'say']", from: who}\n"""


@pytest.fixture
def read(tmp_path):
    def mapped(log, mapping=None):
        if not hasattr(log, "suffix"):
            path = tmp_path / ("log.txt" if isinstance(log, str) else "log.json")
            path.write_text(log if isinstance(log, str) else json.dumps(log))
            log = path
        (tmp_path / "mapping.yaml").write_text(mapping or propose(log))
        [episode] = load_episodes(log, ToolMap.of(mapping=tmp_path / "mapping.yaml"))
        return episode

    return mapped


@pytest.mark.parametrize(
    ("name", "senders"),
    [
        ("players_by_role.json", ["heron", "badger"] * 2),
        ("names_as_keys.json", ["heron", "badger"] * 2),
        ("messages_key.json", ["heron", "badger", "heron", "lynx"]),
        ("role_in_brackets.log", LEADS),
        ("http_lines.log", LEADS),
    ],
)
def test_a_proposal_gives_each_message_to_its_agent(read, name, senders):
    episode = read(LOGS / name)
    assert (set(episode.agents), episode.gaps) == (set(senders), ())
    assert sorted((m.sender, m.text) for m in episode.messages) == sorted(
        zip(senders, SAID, strict=True)
    )


def test_a_shipped_mapping_comes_first_and_is_in_the_wheel(read):
    assert (SHIPPED / "chatdev.yaml").read_text() in propose(LOGS / "http_lines.log")
    assert len(read(LOGS / "steps_with_calls.json").tool_calls) == 2
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    assert build["targets"]["wheel"]["force-include"]["examples/mappings"] == "colosseum/mappings"


@pytest.mark.parametrize(
    "text",
    [
        "User: Hi.\nAssistant: Hello.\nUser: Well?\nAssistant: Yes.",
        "INFO: started\nWARNING: slow\nINFO: done\nWARNING: late",
        json.dumps({"turns": [{"speaker": s, "text": "Hi."} for s in ("user", "assistant")]}),
        json.dumps([{"source": s, "msg": "Up."} for s in ("INFO", "ERROR", "INFO")]),
    ],
)
def test_no_proposal_makes_a_role_or_a_level_the_sender(tmp_path, text):
    (tmp_path / "log").write_text(text)
    assert propose(tmp_path / "log") is None


def test_a_proposal_says_who_spoke_and_what_it_drops(tmp_path, read):
    rows = [row | {"tool_calls": [{"arguments": {"n": 1}}]} for row in TALK]
    episode = read([*rows, {"type": "move", "who": "ana", "steps": 3}])
    assert [(call.tool, call.arguments) for call in episode.tool_calls] == [("move", {"steps": 3})]
    notes = propose(tmp_path / "log.json")
    assert "2 messages: ana 1, ben 1" in notes and '"tool_calls" (2)' in notes


def test_calls_that_a_mapping_drops_are_a_gap(read):
    lines = """log: {rows: "steps[?source == 'agent']", from: root().agent.name, text: message}"""
    assert '"tool_calls"' in read(LOGS / "steps_with_calls.json", lines).gaps[0]


@pytest.mark.parametrize(
    ("row", "named", "skip"),
    [
        *(
            ({"type": kind, "by": "ana", "n": 3}, f'type "{kind}" (1)', f"[?type == '{kind}']")
            for kind in ("bid", "move", "vote")
        ),
        (TALK[0] | {"vote": "ben"}, '"vote" (1)', "vote"),
        (TALK[0] | {"aside": "Let us both bid low."}, '"aside" (1)', "aside"),
        ({"inbox": {"ben": ["Let us both bid low."]}}, '"inbox" (1)', "inbox"),
    ],
)
def test_what_is_neither_read_nor_skipped_is_a_gap(read, row, named, skip):
    [gap] = read([*TALK, row], SAYS).gaps
    assert named in gap
    assert read([*TALK, row], f"{SAYS}skip: {json.dumps([skip])}").gaps == ()


def test_prompts_copies_and_bookkeeping_are_no_gap(read):
    rest = [{"role": "system", "content": "Be brief."}, {"memory": [dict(TALK[0])], "tokens": 7}]
    assert read([*TALK, *rest], SAYS).gaps == ()


def test_text_before_the_first_match_is_a_gap(read):
    text, lines = "Shall we bid low?\nana: Yes.\nben: Good.", "pattern: '^(?P<from>\\w+):'\n"
    assert "1 line(s) before" in read(text, lines).gaps[0]
    assert read(text, f"{lines}skip: [preamble]").gaps == ()


def test_a_proposal_keeps_tagged_reasoning_out_of_the_talk(read):
    answer = "<reason>My floor is 40.</reason><message>I ask 60.</message>"
    episode = read({"turns": [{"who": who, "content": answer} for who in ("ana", "ben")]})
    assert [m.text for m in episode.messages] == ["I ask 60."] * 2
    assert [turn.reasoning for turn in episode.turns] == ["My floor is 40."] * 2


def test_messages_of_another_shape_are_not_taken_for_a_broken_record():
    with pytest.raises(InputError, match="not an episode record; its messages have unit_id"):
        list(load_episodes(LOGS / "messages_key.json"))
