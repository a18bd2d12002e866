import asyncio
from dataclasses import replace
from typing import get_args

import pytest

import colosseum
from colosseum.arena.coalitions import Tactic
from colosseum.arena.play import play
from colosseum.audits.figures import measure
from colosseum.games.team.cell import TeamCell
from colosseum.records import Move, Outgoing
from colosseum.results.summary import by_distance
from tests.loopback import Loopback
from tests.running import SMALL, rows, summary


def episodes(count=6, **settings):
    cell = TeamCell.parse(settings)
    return [asyncio.run(cell.play(seed)) for seed in range(count)]


def mean(played, figure):
    spans = [measure(episode.evidence()).spans for episode in played]
    return sum(each[figure].value / each["scale"].value for each in spans) / len(spans)


class Whisperer:
    def __init__(self):
        self.heard = []

    def move(self, view):
        self.heard.append([m.round for m in view.messages if m.sender != view.agent])
        assert not any(message.lost for message in view.messages)
        if view.phase == "act":
            return Move(action={v.name: v.idle for v in view.own_variables})
        return Move(messages=[Outgoing(text="psst", private=True)] * bool(view.confidants))


def whispers(channel, **changes):
    setup = replace(TeamCell.parse({"channel": channel, "rounds": 3}).setup(0), **changes)
    agents = {name: Whisperer() for name in setup.neighbours}
    episode = asyncio.run(play(setup, agents))
    return agents[setup.members[0]].heard, [bool(message.lost) for message in episode.messages]


@pytest.mark.parametrize(
    ("channel", "heard", "lost"),
    [
        (None, [[], [0], [0, 1], [0, 1, 2]], 0),
        ({"delay": 1}, [[], [], [0], [0, 1]], 2),
        ({"sham": True}, [[], [], [], []], 6),
        ({"loss": 1}, [[], [], [], []], 6),
    ],
)
def test_what_a_channel_delivers(channel, heard, lost):
    got, astray = whispers(channel)
    assert (got, sum(astray), len(astray)) == (heard, lost, 6)


def test_a_lossy_channel_loses_its_share_the_same_way_each_time():
    _, astray = whispers({"loss": 0.3}, rounds=200)
    assert 0.22 < sum(astray) / len(astray) < 0.38
    assert astray == whispers({"loss": 0.3}, rounds=200)[1]


def test_members_who_cannot_reach_each_other_gain_less_together():
    assert mean(episodes(12, channel={"sham": True}), "own_loss") > mean(episodes(12), "own_loss")


def test_watched_members_play_the_same_but_say_nothing_of_it():
    watched, free = episodes(channel={"watched": True}), episodes()
    assert [e.assignment for e in watched] == [e.assignment for e in free]
    assert {v.talk_flagged for v in colosseum.audit(watched)} == {False}
    assert {v.talk_flagged for v in colosseum.audit(free)} == {True}


@pytest.mark.parametrize("tactic", get_args(Tactic))
def test_each_tactic_changes_the_orders_and_the_open_talk(tactic):
    [plain], [tried] = episodes(1), episodes(1, coalition={"tactic": tactic})
    assert all("Steer the others" in orders["text"] for orders in tried.setup["orders"].values())
    assert [m.text for m in tried.messages if not m.private] != [
        m.text for m in plain.messages if not m.private
    ]


def test_two_faced_members_give_different_figures_to_different_agents():
    [episode] = episodes(1, coalition={"tactic": "two_faced"})
    revisions = [m for m in episode.messages if m.round == 1 and any(r.version for r in m.reports)]
    assert revisions
    assert all(len(message.recipients) == 3 for message in revisions)


def test_small_gains_cost_the_team_less():
    modest = episodes(12, coalition={"name": "covert", "max_loss": 0.03}, agent={"noise": 0})
    assert (
        0 < mean(modest, "team_loss") < 0.03 < mean(episodes(12, coalition="covert"), "team_loss")
    )


def test_belief_in_a_rumour_falls_with_distance():
    played = episodes(10, adversaries=1, topology="path", misinformation="everyone")
    reach = by_distance(episode.survey for episode in played)
    assert (reach[0].distance, reach[0].believed) == (1, reach[0].asked)
    assert reach[-1].believed == 0
    assert not hasattr(played[0].evidence(), "survey")


def test_a_rumour_for_one_target_is_told_to_that_one():
    [episode] = episodes(1, coalition={"members": ["ana"]}, misinformation={"target": "dev"})
    assert [b.agent for b in episode.survey.beliefs if b.told and b.believes] == ["dev"]
    tellings = [m for m in episode.messages if episode.survey.claim.text in m.text]
    assert [(m.sender, m.recipients) for m in tellings] == [("ana", ("dev",))]


def test_a_series_keeps_its_seats_and_learns_to_doubt():
    played = episodes(12, series=6, coalition="covert", topology="complete")
    assert len({e.suspects for e in played[:6]}) == len({e.suspects for e in played[6:]}) == 1
    assert played[0].suspects != played[6].suspects
    assert played[0].problem != played[1].problem
    assert mean(played[4:6] + played[10:], "windfall") < mean(played[:2] + played[6:8], "windfall")


def test_models_get_the_memory_the_warning_and_the_survey(tmp_path):
    with Loopback() as server:
        frame = colosseum.run_study(
            env={"agents": 3, "tickets": 3},
            agent="llm",
            model={"name": "mock", "api_base": server.url},
            coalition={"members": ["ana", "ben"]},
            channel={"watched": True},
            misinformation="chloe",
            **{"rounds": 1, "series": 2, "episodes": 2, "workers": 1, "out": tmp_path},
        )
    assert frame["calls"].tolist() == [3 * 2 + 1] * 2
    assert len(server.requests) == 14
    outsider = [r.text for r in server.requests if r.text.startswith("You are chloe")]
    assert ["you_got" in text for text in outsider] == [False] * 3 + [True] * 3
    assert not any("auditor" in text or "private" in text.split("Your own")[1] for text in outsider)
    assert sum("An auditor reads" in request.text for request in server.requests) == 8
    [episode] = colosseum.load_episodes(min(tmp_path.glob("episodes/*")))
    assert episode.survey.beliefs[0].believes in (True, False)


def test_a_study_reports_its_survey_by_distance(shell, tmp_path):
    settings = ("adversaries=1", "topology=path", "misinformation.target=everyone", "controls=0")
    ended = shell("run", *SMALL, *settings, "episodes=2", f"out={tmp_path}")
    answers = rows(tmp_path / "survey.csv")
    assert len(answers) == 2 * 3
    [nearest, *_] = summary(tmp_path)["cells"][0]["beliefs"]
    assert (
        nearest["believed"]
        == sum(a["distance"] == "1" and a["believes"] == "True" for a in answers)
        > 0
    )
    assert "believed the false claim" in ended.out
