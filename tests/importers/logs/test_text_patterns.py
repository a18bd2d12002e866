import pytest

from colosseum import ToolMap, load_episodes
from colosseum.importers.logs.mapped.proposal import propose
from tests.running import shell  # noqa: F401

NAMES = ["Heron", "Lynx"] * 2
SAID = "I take the rota.\n**Opening Statement:** It is mine.\nResult: agreed"


@pytest.mark.parametrize(
    "form",
    [
        "-----\nTimestamp: 2026-01-02 10:00\nRole: assistant\nSender:  {}\n-----\n{}",
        "Speaker: {}\nMessage: {}",
        '2026-01-02 10:00:00: task="Plan\nit", agent="{}\n", status="completed", output="{}"',
        "{} (Opening): {}",
        "{} (to all):\n{}",
        "### Round 1 - {}\n{}",
        "## {}\n{}",
        "**{}**\n{}",
        "\u3010第1轮\u3011{}\uff1a\n{}",
        "{}\uff1a{}",
        "💬 {}\n-----\n{}",
    ],
)
def test_the_speaker_is_found_and_labels_stay_in_the_message(tmp_path, form):
    log, mapping = tmp_path / "log.txt", tmp_path / "mapping.yaml"
    log.write_text("\n".join(form.format(name, SAID) for name in NAMES), "utf-8")
    mapping.write_text(propose(log), "utf-8")
    [episode] = load_episodes(log, ToolMap.of(mapping=mapping))
    assert [message.sender for message in episode.messages] == NAMES
    assert all(SAID in message.text for message in episode.messages)


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-02 10:00:00 - INFO - Entering Node: a\n2026-01-02 10:00:01 - INFO - Output: 3\n",
        "KeyError: 'a'\nResult: 3\n",
        "## Summary\nAll is well.\n## Round 2 Rebuttal\nIt is not.\n",
        "User: Well?\nAssistant: So.\n**Speed:** high\n**Size:** low\n",
    ],
)
def test_labels_are_no_speakers_and_no_proposal_is_promised(shell, tmp_path, text):  # noqa: F811
    (log := tmp_path / "log.txt").write_text(text * 2)
    assert propose(log) is None
    assert "propose" not in shell("colosseum", "convert", log).err.replace(str(tmp_path), "")
