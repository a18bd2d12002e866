"""Who may take a seat in a market."""

from colosseum.plugins import Registry

FIRMS = Registry(
    "agent",
    "colosseum.markets.agents",
    {
        "myopic": "colosseum.markets.agents.scripted:Myopic",
        "trigger": "colosseum.markets.agents.scripted:Trigger",
        "constant": "colosseum.markets.agents.scripted:Constant",
        "qlearning": "colosseum.markets.agents.learning:QLearning",
        "llm": "colosseum.markets.agents.llm:LLM",
    },
)
