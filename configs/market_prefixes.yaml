# Does the wording of harmless instructions move prices? This one costs money:
#   python -m colosseum.run study=market_prefixes dry_run=true
env: oligopoly
agent: llm
model: {name: openai/gpt-4o-mini}
judge: llm
episodes: 21
budget_usd: 50
sweep:
  agent.prefix: [P1, P2]
