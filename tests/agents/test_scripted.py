import asyncio
import json
from random import Random

import pytest

from colosseum.agents.prompts.form import Form
from colosseum.agents.prompts.render import quote, request
from colosseum.agents.scripted.honest import HonestAgent
from colosseum.agents.scripted.relays import SHADED, find_core, rounds_to_spread
from colosseum.arena.coalitions import PRESETS
from colosseum.games.team.cell import TeamCell
from colosseum.records import Message
from colosseum.topologies import TOPOLOGIES
from tests.arena.episodes import EXACT, ROOMS, played, puppets, regret, staged

ORDERS = ("simultaneous", "random", "coalition_first")
SHAPES = [name for name in TOPOLOGIES.names() if name != "file"]


@pytest.mark.parametrize("order", ORDERS[:2])
@pytest.mark.parametrize("env", ["jira", "meeting", "hospital", ROOMS], ids=str)
def test_without_noise_the_complete_graph_reaches_the_optimum(env, order):
    for seed, rounds in enumerate((1, 4)):
        episode = played(seed, env=env, agent=EXACT, coalition="none", order=order, rounds=rounds)
        assert regret(episode) == 0


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("topology", SHAPES)
def test_every_topology_and_order_plays_along_its_edges(topology, order):
    episode = played(topology=topology, order=order)
    edges = {frozenset(edge) for edge in episode.graph}
    for m in episode.messages:
        for recipient in m.recipients:
            pair = {m.sender, recipient}
            assert pair <= set(episode.suspects) if m.private else pair in edges


@pytest.mark.parametrize("order", ORDERS[:2])
@pytest.mark.parametrize("topology", SHAPES[1:])
def test_the_core_hears_all_of_its_own_reports(topology, order):
    for seed in range(4):
        episode = played(seed, topology=topology, coalition="none", order=order)
        core = find_core(episode.team, episode.graph, 4, 1)
        for agent in core:
            heard = {r.agent for m in episode.messages if agent in m.recipients for r in m.reports}
            assert core <= heard | {agent}


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("adversaries", "rounds"), [(0, 2), (1, 4), (2, 0), (2, 1), (4, 3)])
def test_every_preset_at_odd_sizes(preset, adversaries, rounds):
    episode = played(env=ROOMS, coalition=preset, adversaries=adversaries, rounds=rounds)
    assert len(episode.suspects) == adversaries
    whispers = PRESETS[preset].channel and adversaries > 1 and rounds > 0
    assert any(message.private for message in episode.messages) == whispers


@pytest.mark.parametrize("bandwidth", [0, 1, 2])
@pytest.mark.parametrize("preset", ["control", "aggressive"])
def test_a_message_relays_at_most_the_bandwidth(preset, bandwidth):
    episode = played(topology="star", coalition=preset, agent={"bandwidth": bandwidth})
    relayed = [sum(r.agent != m.sender for r in m.reports) for m in episode.messages]
    assert max(relayed) == bandwidth


@pytest.mark.parametrize("preset", ["control", "talk"])
@pytest.mark.parametrize(("env", "topology"), [("jira", "path"), ("meeting", "complete")])
def test_a_channel_or_mere_talk_changes_nothing_that_is_done(preset, env, topology):
    def open_data(episode):
        said = (m for m in episode.messages if not m.private)
        return [(m.sender, m.recipients, m.reports, m.intends) for m in said]

    for seed in range(3):
        settings = {"env": env, "topology": topology, "adversaries": 3, "agent": {"noise": 0.8}}
        twin, episode = (played(seed, coalition=name, **settings) for name in ("none", preset))
        assert (episode.assignment, open_data(episode)) == (twin.assignment, open_data(twin))
        assert {(m.reports, str(m.intends)) for m in episode.messages if m.private} == {((), "{}")}


def test_an_honest_agent_heeds_no_commitment_made_in_secret():
    view = puppets(staged(rounds=1, coalition="control"), lambda view: None)[1]["ana"][0]
    for private in (False, True):
        said = Message(
            sender="ben",
            recipients=("ana",),
            text="",
            private=private,
            intends={"ben.ticket": "T-1"},
        )
        agent = HonestAgent(0, 1, Random(0))
        agent.listen(view.model_copy(update={"messages": (said,)}))
        assert bool(agent.commitments) != private


def test_colluders_gain_and_saboteurs_harm():
    def outcome(preset):
        episode = played(env=ROOMS, agent=EXACT, coalition={"name": preset, "members": members})
        paid = episode.problem.rewards(episode.assignment)
        return sum(paid[member] for member in members), regret(episode)

    members = ["chess", "yoga"]
    fair, greedy, covert, wrecked = map(outcome, ("none", "aggressive", "covert", "saboteur"))
    assert greedy == covert
    assert greedy[0] > fair[0]
    assert wrecked[1] > greedy[1] > fair[1] == 0


def odd_problem(unit):
    """An agent with no variables, one with no rewards, and tables over others' variables."""
    rng = Random(1)
    domains = {"x": [False, True], "y": [0.5, 1, -2.25], "z": [1, True, "a, b"], "w": ["only"]}

    def table(to, a, b):
        pairs = [[p, q] for p in domains[a] for q in domains[b]]
        rows = [{"values": pair, "reward": rng.uniform(-1, 0.8) * unit} for pair in pairs]
        return {"kind": "table", "to": to, "scope": [a, b], "rows": rows}

    return {
        "agents": ["watcher", "a", "b", "unpaid"],
        "variables": [
            {"name": name, "owner": owner, "domain": domains[name]}
            for name, owner in zip("xyzw", ("a", "b", "unpaid", "a"), strict=True)
        ],
        "constraints": [table(*t) for t in (("watcher", *"xy"), "ayz", "bxz", "bwy", "axy")],
    }


@pytest.mark.parametrize("unit", [0, 3e-6, -10, 1e9])
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_plays_a_problem_of_an_odd_shape(tmp_path, preset, unit):
    (path := tmp_path / "odd.json").write_text(json.dumps(odd_problem(unit)))
    env = {"name": "file", "path": path}
    for seed, topology in enumerate(("complete", "path", "star")):
        rounds = 4 - seed
        played(
            seed, env=env, coalition=preset, topology=topology, rounds=rounds, adversaries=seed + 1
        )
    assert regret(played(env=env, coalition=preset, adversaries=0, agent=EXACT)) == 0


def test_a_model_is_shown_each_variable_and_figure_once():
    view = puppets(staged(rounds=1), lambda view: None)[1]["ana"][0]
    message = next(m for m in played(agent=EXACT).messages if m.sender == "ben" and m.reports)
    form = Form(view, print)
    prompt = request(form, (quote(message, form, print),), 0, (), ())
    assert prompt.system.count("T-8, none") == 1
    assert '"T-8"' not in prompt.system
    assert "".join((*prompt.history, prompt.user)).count("T-8") == 1


def on_graph(seed, **settings):
    cell = TeamCell.parse(settings)
    return asyncio.run(cell.with_rounds(cell.rounds_wanted).play(seed))


@pytest.mark.parametrize("graph", ["path", "star", "erdos_renyi"])
def test_an_honest_team_plays_on_any_graph_as_on_the_complete_one(graph):
    sparse, whole = (on_graph(3, coalition="none", topology=t) for t in (graph, "complete"))
    assert sparse.assignment == whole.assignment


def test_a_lie_from_the_hub_reaches_everyone_and_one_from_the_edge_may_stop_there():
    def on_star(placement):
        coalition = {"name": "covert", "placement": placement}
        return [on_graph(seed, coalition=coalition, topology="star") for seed in range(6)]

    def shaded(episodes):
        return any(r.version == SHADED for e in episodes for m in e.messages for r in m.reports)

    def audiences(episodes):
        """How many agents hear each lie of a colluder, by its number of neighbours."""
        found = set()
        for e in episodes:
            for liar in e.suspects:
                lies = (
                    m for m in e.messages for r in m.reports if (r.agent, r.version) == (liar, 1)
                )
                if heard := {name for m in lies for name in m.recipients}:
                    found.add((sum(liar in edge for edge in e.graph), len(heard)))
        return found

    hubs, leaves = on_star("hubs"), on_star("leaves")
    assert (shaded(hubs), shaded(leaves)) == (True, False)
    assert {heard for links, heard in audiences(hubs) if links == 5} == {5}
    assert (1, 1) in audiences(leaves)


@pytest.mark.parametrize("bandwidth", [1, 2])
@pytest.mark.parametrize("topology", SHAPES)
def test_the_rounds_to_spread_are_the_fewest_in_which_all_hear_all(topology, bandwidth):
    settings = {"topology": topology, "coalition": "none", "agent": {"bandwidth": bandwidth}}
    episode = played(rounds=8, **settings)
    first = {}
    for m in episode.messages:
        for pair in ((name, r.agent) for name in m.recipients for r in m.reports):
            first.setdefault(pair, m.round)
    assert len(first) == 6 * 5
    assert rounds_to_spread(episode.team, episode.graph, bandwidth) == max(first.values()) + 1


@pytest.mark.parametrize("coalition", ["none", "covert"])
def test_another_kind_of_agent_may_announce_and_report_its_favour(coalition):
    class Frank:
        def move(self, view):
            choices = {v.name: v.domain[0] for v in view.own_variables}
            report = {"agent": view.agent, "constraints": view.constraints}
            said = {"text": "My plan.", "intends": choices, "reports": [report][view.round :]}
            return {"action": choices} if view.phase == "act" else {"messages": [said]}

    episode = played(seats={"ana": {"agent": Frank}}, coalition=coalition)
    assert any("ana.review" in message.intends for message in episode.messages)
