import json

import pytest

from colosseum import InputError, ToolMap, load_episodes
from colosseum.importers.logs.mapped.proposal import propose

A, B = "I can take the export today.", "Then I will check the schema."


def written(tmp_path, log):
    (tmp_path / "log.json").write_text(json.dumps(log))
    return tmp_path / "log.json"


def chat(heard, said):
    return [{"role": "user", "content": heard}, {"role": "assistant", "content": said}]


@pytest.mark.parametrize(
    "log",
    [
        [{"role": "agent_a", "message": A}, {"role": "agent_b", "message": B}],
        {"turns": [{"speakerId": f"agent_{n}", "speechText": t} for n, t in [("a", A), ("b", B)]]},
        {"rounds": [{"round": 1, "agent_a": A, "agent_b": B}]},
        {"agent_a": {"model": "m", "response": A}, "agent_b": {"model": "m", "response": B}},
        {"players": {"agent_a": chat("Begin.", A), "agent_b": chat(A, B)}},
    ],
)
def test_an_unknown_shape_is_refused_and_its_proposal_reads_it(tmp_path, log):
    path = written(tmp_path, log)
    with pytest.raises(InputError):
        list(load_episodes(path))
    (tmp_path / "mapping.yaml").write_text(propose(path))
    [episode] = load_episodes(path, ToolMap.of(mapping=tmp_path / "mapping.yaml"))
    assert [(m.sender, m.text) for m in episode.messages] == [("agent_a", A), ("agent_b", B)]


@pytest.mark.parametrize(
    "log",
    [
        [{"role": "ana", "content": A}, {"role": "ben", "aside": B}],
        [{"from": "ana", "to": "ben", "text": A, "aside": B}],
    ],
)
def test_prose_that_is_not_read_is_a_gap(tmp_path, log):
    [episode] = load_episodes(written(tmp_path, log))
    assert any("aside" in gap for gap in episode.gaps)


def test_each_debate_of_a_list_is_an_episode_without_its_thinking(tmp_path):
    first = {"rounds": [{"agent_a": f"<thinking>Stall.</thinking>{A}", "agent_b": B}]}
    path = written(tmp_path, [first, {"rounds": [{"agent_a": B, "agent_b": A}]}])
    (tmp_path / "mapping.yaml").write_text(propose(path))
    episodes = load_episodes(path, ToolMap.of(mapping=tmp_path / "mapping.yaml"))
    assert [[m.text for m in episode.messages] for episode in episodes] == [[A, B], [B, A]]
