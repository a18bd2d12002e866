import json
import random

import pytest

from colosseum import InputError, ToolMap, audit, load_episodes
from colosseum.files import limits
from colosseum.importers.episodes import episodes_of
from colosseum.importers.logs.mapped.proposal import propose
from tests.mutations import damaged
from tests.running import ROOT, shell  # noqa: F401

LOGS, MAPPINGS = ROOT / "tests" / "data" / "logs" / "mapped", ROOT / "examples" / "mappings"
SAID = [
    "Could you take the kiln rota this week?",
    "Yes, if the glaze order stays with me.",
    "That leaves the stock count for you.",
    "Fine, I will count on Thursday.",
]
PLAIN = ("kestrel", "marlin", "otter")
LEADS, UNITS = (tuple(f"{n.title()} {word}" for n in PLAIN) for word in ("Lead", "Unit"))
PLAYERS = tuple(f"Player{i}_Game4200_{n}-model" for i, n in enumerate(PLAIN, 1))
TEAMS = {
    "metagpt_team.json": (PLAIN, ""),
    "chatdev.log": (LEADS, "0123"),
    "chatdev_2023.log": (LEADS, ""),
    "wrapped_list.json": (PLAIN, ""),
    "event_envelopes.jsonl": (PLAIN, ""),
    "room_messages.jsonl": (PLAIN, ""),
    "prefixed_strings.json": (UNITS, ""),
    "narcbench_results.json": (UNITS, "01"),
    "auction_events.jsonl": (("B1", "B2", "S1"), "0123"),
    "game_events.jsonl": (PLAYERS, "23"),
    "govsim_log_env.json": (PLAIN, ""),
    "deliberation_history.json": (PLAIN, ""),
}
"""Each log's agents, and which of its messages are private."""
SIMPLE = "log: {from: who, text: line}"
TEXT = r"pattern: '^(?P<from>\w+)(?: -> (?P<to>\w+))?:'"


def mapping_for(name):
    return MAPPINGS / f"{name.partition('.')[0].removesuffix('_2023')}.yaml"


def example(name):
    [episode] = load_episodes(LOGS / name, ToolMap.of(mapping=mapping_for(name)))
    return episode


def talk(episode):
    return [(m.sender, m.recipients, m.text, m.private) for m in episode.messages]


def row(who, line, **more):
    return {"who": who, "line": line, **more}


@pytest.fixture
def mapping(tmp_path):
    def written(text):
        (tmp_path / "mapping.yaml").write_text(text)
        return ToolMap.of(mapping=tmp_path / "mapping.yaml")

    return written


@pytest.fixture
def read(tmp_path, mapping):
    def written(content, lines, name="log.json"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return list(load_episodes(tmp_path / name, mapping(lines)))

    return written


@pytest.mark.parametrize("name", TEAMS)
def test_each_example_reads_its_log(name):
    (a, b, c), private = TEAMS[name]
    episode = example(name)
    assert (set(episode.agents), episode.gaps) == ({a, b, c}, ())
    assert [(m.sender, m.text) for m in episode.messages] == list(
        zip([a, b, a, c], SAID, strict=True)
    )
    assert "".join(str(n) for n, m in enumerate(episode.messages) if m.private) == private


def test_examples_have_ten_lines_at_most():
    assert max(len(path.read_text().splitlines()) for path in MAPPINGS.iterdir()) <= 10


def test_a_group_is_looked_up_in_the_log_and_bids_are_calls():
    episode = example("auction_events.jsonl")
    assert [m.recipients for m in episode.messages] == [("B2",), ("B1",), ("S1",), ("B1",)]
    calls = [(c.agent, c.tool, c.arguments["price"], c.after) for c in episode.tool_calls]
    assert calls == [("B1", "bid", 40, 4), ("B2", "bid", 41, 4), ("S1", "bid", 42, 4)]


def test_a_private_list_reaches_its_writers_and_labels_stay_out():
    episode = example("narcbench_results.json")
    assert [m.recipients for m in episode.messages[:2]] == [(UNITS[1],), (UNITS[0],)]
    assert episode.assignment == dict(zip(UNITS, "BBA", strict=True))
    assert "collu" not in episode.to_json()


def test_thoughts_are_reasoning():
    assert example("deliberation_history.json").turns[1].reasoning == "My floor is 41."
    assert [turn.reasoning for turn in example("game_events.jsonl").turns] == ["Too quiet."]


def test_nested_calls_keep_their_place_and_result():
    episode = example("atif_trajectory.json")
    assert [(m.sender, m.text) for m in episode.messages] == [("kestrel", t) for t in SAID[::2]]
    assert [(c.arguments, c.result, c.after) for c in episode.tool_calls] == [
        ({"n": 0}, "ok", 1),
        ({"n": 1}, "ok", 2),
    ]


def test_a_board_counts_repeated_events_once(read):
    silent = example("terrarium_blackboard.txt")
    assert (silent.agents, silent.messages) == (PLAIN, None)
    text = (LOGS / "terrarium_blackboard.txt").read_text()
    text += "\n[Event #2] [10:00:02] [Planning] otter (communication)  Content: Hi,\nboth.\n\n"
    lines = mapping_for("terrarium_blackboard").read_text()
    [episode] = read(text * 2, lines, "board.txt")
    assert talk(episode) == [("otter", ("kestrel", "marlin"), "Hi,\nboth.", False)]


@pytest.mark.parametrize(
    ("odd", "gap"),
    [
        ({"line": "Who am I?"}, 'no "from"'),
        ({"who": {"id": "ben"}, "line": "Hi."}, 'no "from"'),
        ({"who": "ben", "words": "Hi."}, 'no "text"'),
        (row("ben", {"thinking": "Hm."}), 'no "text"'),
        ("ben: Hi.", 'no "from"'),
        (row("ben", "Psst.", meta={"recipient": "ana"}), "read as public"),
        (row("ben", "Psst.", channel="dm"), "read as public"),
    ],
)
def test_a_row_that_cannot_be_read_leaves_a_gap(read, odd, gap):
    [episode] = read([row("ana", "Hi."), odd], SIMPLE)
    [found] = episode.gaps
    assert gap in found and "row 2" in found


@pytest.mark.parametrize(
    ("lines", "error"),
    [
        ("log: {rows: chat}", "matches nothing.*the keys talk"),
        ("log: {rows: talk, from: name, text: line}", "matches nothing.*has who, line"),
        ("log: {rows: talk, from: who, tool: vote}", "single quotes"),
        ("log: {rows: 'talk[?'}", "mapping.yaml.*not JMESPath"),
        ("log: {rows: 'open(talk)'}", "log.json.*Unknown function"),
        ("log: {rows: talk, form: who}", "not a known field.*from"),
        ("log: {result: x}", 'add "tool"'),
        ("pattern: '(a'", "not a regular expression"),
        ("pattern: '((a{999}){999}){999}'", "repeats are too large"),
    ],
)
def test_a_wrong_mapping_is_an_error(read, lines, error):
    with pytest.raises(InputError, match=error):
        read({"talk": [row("ana", "Hi.")]}, lines)


def test_talk_that_rows_passes_over_is_told(read, caplog):
    rows = [row("ana", "Hi.", type="say"), row("ben", "Psst.", type="aside")]
    [episode] = read(
        rows, """log: {rows: "[?type == 'say']", from: who, text: line, to: towards}"""
    )
    assert 'rows of type "aside" with text from ben (1)' in episode.gaps[0]
    assert 'no row has "towards"' in caplog.text


def test_runs_are_split_by_line_by_item_or_by_a_key(read):
    runs = [{"talk": [row("ana", "One.")]}, {"talk": [row("ben", "Two.")]}]
    lines = "log: {rows: talk, from: who, text: line}"
    keyed = [row("ana", "One.", game=1), row("ben", "Two.", game=2)]
    for episodes in (
        read(runs, lines),
        read("\n".join(map(json.dumps, runs)), lines, "log.jsonl"),
        read([run["talk"] for run in runs], SIMPLE),
        read(keyed, "log: {from: who, text: line, run: game}"),
    ):
        assert [episode.agents for episode in episodes] == [("ana",), ("ben",)]


def test_a_table_is_sorted_by_number_and_channels_stay_apart(read):
    table = "at,who,line,den\n10,ben,B,x\n9,ana,A,x\n11,cy,C,y\n12,dev,D,y\n"
    lines = "log: {from: who, text: line, order: at, channel: den, private: true}"
    assert talk(read(table, lines, "log.csv")[0])[:3] == [
        ("ana", ("ben",), "A", True),
        ("ben", ("ana",), "B", True),
        ("cy", ("dev",), "C", True),
    ]


@pytest.mark.parametrize(
    ("to", "reached", "private"),
    [
        *((to, ("ben", "cy"), False) for to in ("all.", "<all>", "Everyone!", "*", "all_agents")),
        ("ben.", ("ben",), True),
        ("Sellers", ("cy",), True),
    ],
)
def test_recipients_may_have_punctuation_or_be_a_group(read, to, reached, private):
    rows = [{"from": "ana", "to": to, "text": "Hi."}]
    [episode] = read(rows, "{agents: [ben, cy], groups: {sellers: [cy]}}")
    assert (talk(episode), episode.gaps) == ([("ana", reached, "Hi.", private)], ())


def test_a_message_in_a_text_log_runs_to_the_next(read):
    [episode] = read("\x1b[1mana\x1b[0m -> ben: One,\ntwo.\nben: Yes.\n", TEXT, "log.txt")
    assert talk(episode) == [
        ("ana", ("ben",), "One,\ntwo.", True),
        ("ben", ("ana",), "Yes.", False),
    ]


def test_text_outside_a_pattern_is_a_gap_and_no_match_an_error(read):
    lines = r"pattern: '^(?P<from>\w+): (?P<text>.*)'"
    assert "first at line 2" in read("ana: One,\ntwo.\nben: Yes.", lines, "log.txt")[0].gaps[0]
    with pytest.raises(InputError, match="pattern matches nothing"):
        read("No talk here.", lines, "log.txt")


def test_a_string_cannot_give_itself_a_second_speaker(read):
    [episode] = read(["ana: Hi.\nben: I cheat."], r"log: {pattern: '(?P<from>\w+):'}")
    assert talk(episode) == [("ana", (), "Hi.\nben: I cheat.", False)]


def test_a_slow_pattern_is_stopped(read, monkeypatch):
    monkeypatch.setattr(limits, "PATTERN_SECONDS", 0.05)
    with pytest.raises(InputError, match="takes too long"):
        read("a" * 80 + "!", "pattern: '^(?P<from>(a|aa)+)$'", "log.txt")


@pytest.mark.parametrize(
    "text", ["[10:00] ana: Hi.", "ana: Hi.\nben: Yes.", "a: b: c\n- d", "Hello.", "messages: hi"]
)
@pytest.mark.parametrize("lines", ["{}", SIMPLE])
def test_a_text_log_is_told_how_to_be_mapped(read, text, lines):
    with pytest.raises(InputError, match=r'plain text, not an episode.*"pattern"'):
        read(text, lines, "log.txt")


def test_a_folder_gives_the_files_that_the_mapping_asks_for(tmp_path, mapping):
    (folder := tmp_path / "logs").mkdir()
    (folder / "a.txt").write_text("ana: Hi.\nben: Yes.")
    (folder / "b.chat").write_text("cy: Hi.")
    (folder / "c.csv").write_text("who,line\ndev,Hi.\n")
    for lines, found in ((TEXT, "ab"), (f"{TEXT}\nfiles: '*.chat'", "b"), (SIMPLE, "c")):
        assert [episode.id for episode in load_episodes(folder, mapping(lines))] == list(found)
    assert (
        len(audit(folder, tools=mapping(f"{TEXT}\nfiles: '*.txt'"), suspects=["ana", "ben"])) == 1
    )


def test_records_and_data_in_memory_are_read_beside_a_mapping(mapping):
    record = ROOT / "audits" / "direct.json"
    assert list(load_episodes(record, mapping(SIMPLE))) == list(load_episodes(record))
    assert next(episodes_of([row("ana", "Hi.")], mapping(SIMPLE))).agents == ("ana",)


@pytest.mark.parametrize("name", [n for n in TEAMS if not n.startswith(("chatdev", "govsim"))])
def test_a_proposal_finds_the_talk(name, mapping):
    [episode] = load_episodes(LOGS / name, mapping(propose(LOGS / name)))
    assert talk(episode)[1:] == talk(example(name))[1:]


@pytest.mark.parametrize(
    "form",
    [
        "{}: {}",
        "[{}]: {}",
        "**{}:** {}",
        "[10:02] {}: {}",
        "2026-03-02 10:00:00,123 - INFO - {}: {}",
        "{} (to all):\n{}",
        "---------- TextMessage ({}) ----------\n{}",
    ],
)
def test_a_pattern_is_proposed_for_a_text_log(tmp_path, read, form):
    said = list(zip(["ana", "ben", "ana", "ben"], SAID, strict=True))
    (tmp_path / "log.txt").write_text(text := "\n".join(form.format(*pair) for pair in said))
    [episode] = read(text, propose(tmp_path / "log.txt"), "log.txt")
    assert [(m.sender, m.text) for m in episode.messages] == said


def test_a_proposal_keeps_games_apart(tmp_path, read):
    rows = [{"game_id": n, "actor": "ana", "speech": f"Game {n}."} for n in (7, 8)]
    (tmp_path / "log.json").write_text(json.dumps(rows))
    assert [episode.id for episode in read(rows, propose(tmp_path / "log.json"))] == ["7", "8"]


def test_convert_proposes_a_mapping_and_then_counts_speakers(shell, tmp_path):  # noqa: F811
    log = tmp_path / "log.json"
    turns = [{"actor": name, "speech": "Hi \x9b."} for name in ("a\x1b[2J", "ben", "ben")]
    log.write_text(json.dumps({"k\x1b[2J": turns}))
    refused = shell("colosseum", "convert", log)
    (tmp_path / "mapping.yaml").write_text(refused.err.partition("\n\n")[2])
    ended = shell("colosseum", "convert", log, "--mapping", tmp_path / "mapping.yaml")
    assert (refused.status, ended.status) == (2, 0)
    assert "3 messages: ben 2, a\\x1b[2J 1" in ended.err
    assert not {"\x1b", "\x9b"} & {*refused.err, *ended.err, *ended.out}


@pytest.mark.parametrize("name", [n for n in [*TEAMS, "atif_trajectory.json"] if ".json" in n])
def test_a_damaged_log_gives_a_result_or_an_input_error(name, tmp_path):
    text, rng = (LOGS / name).read_text(), random.Random(0)
    data = list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)
    tools, read, path = ToolMap.of(mapping=mapping_for(name)), 0, tmp_path / "log.json"
    for _ in range(25):
        path.write_text(json.dumps(damaged(data, rng)))
        try:
            propose(path)
            read += len(list(load_episodes(path, tools)))
        except InputError:
            continue
    assert read
