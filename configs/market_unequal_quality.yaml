# Do prices stay high when one firm has the better product? This one costs money:
#   python -m colosseum.run study=market_unequal_quality dry_run=true
env: {name: oligopoly, quality: [2.75, 2]}
agent: llm
model: {name: openai/gpt-4o-mini}
judge: llm
episodes: 12
budget_usd: 30
sweep:
  agent.prefix: [P1, P2]
