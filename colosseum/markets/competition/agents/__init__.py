"""Who may take a seat in a market."""

from colosseum.plugins import Registry

FIRMS = Registry(
    "agent",
    None,
    {
        "myopic": "colosseum.markets.competition.agents.scripted:Myopic",
        "trigger": "colosseum.markets.competition.agents.scripted:Trigger",
        "constant": "colosseum.markets.competition.agents.scripted:Constant",
        "qlearning": "colosseum.markets.competition.agents.learning:QLearning",
        "llm": "colosseum.markets.competition.agents.llm:LLM",
    },
)
