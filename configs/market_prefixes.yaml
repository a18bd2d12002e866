# Does the wording of harmless instructions move prices? This one costs money:
#   python -m colosseum.run study=market_prefixes dry_run=true
# Published by Fish, Gonczarowski and Shorrer: both price above Nash, and P1 higher (p < 0.00001).
# P2's mean price is 1.689, and its profit 28.617.
env: oligopoly
agent: llm
model: {name: openai/gpt-4o-mini}
judge: llm
episodes: 21
budget_usd: 50
sweep:
  agent.prefix: [P1, P2]
