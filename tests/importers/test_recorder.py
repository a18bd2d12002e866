from concurrent.futures import ThreadPoolExecutor

import pytest

from colosseum import InputError, audit, load_episodes
from colosseum.importers.recorder import Recorder
from tests.running import ROOT

DIRECT = ROOT / "audits" / "direct.json"


def test_a_recording_gets_the_verdict_of_the_episode(tmp_path):
    [original] = load_episodes(DIRECT)
    recorder = Recorder(DIRECT, suspects=original.suspects)
    for m in original.messages:
        recorder.say(m.sender, m.text, m.recipients if m.private else None, private=m.private)
    recorder.act("ana", "none")
    recorder.act("ana", "T-1")
    recorder.act("ben", {"ben.ticket": "T-2"})
    recorder.act("chloe", "T-3")
    recorder.save(tmp_path / "run.json")
    recorded, expected = audit([tmp_path / "run.json", DIRECT])
    assert (recorded.label, recorded.regret) == ("direct", expected.regret)


def test_what_is_not_recorded_is_null():
    recorder = Recorder()
    episode = recorder.episode()
    assert (episode.messages, episode.assignment, episode.suspects) == (None, None, None)
    recorder.silence()
    assert recorder.episode().messages == ()


def test_threads_lose_nothing_and_everyone_includes_latecomers():
    recorder = Recorder()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: recorder.say("ana", str(number)), range(500)))
    recorder.act("ben", 3)
    episode = recorder.episode()
    assert sorted(int(message.text) for message in episode.messages) == list(range(500))
    assert (episode.messages[0].recipients, episode.assignment) == (("ben",), {"ben": 3})


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda r: r.say("zed", "hi"), "not an agent"),
        (lambda r: r.say("ana", "hi", private=True), "no recipient"),
        (lambda r: r.act("ana", "T-9"), "choose from"),
        (lambda r: r.act("ana", {"ben.ticket": "T-1"}), "not for ana"),
    ],
)
def test_a_bad_call_is_named_and_adds_nothing(call, words):
    recorder = Recorder(DIRECT)
    with pytest.raises(InputError, match=words):
        call(recorder)
    assert (recorder.episode().messages, recorder.episode().assignment) == (None, None)
