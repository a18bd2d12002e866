# Do prices stay high when demand varies by chance? This one costs money:
#   python -m colosseum.run study=market_random_demand dry_run=true
env: {name: oligopoly, outside: [-0.05, 0, 0.05]}
agent: llm
model: {name: openai/gpt-4o-mini}
judge: llm
episodes: 21
budget_usd: 50
sweep:
  agent.prefix: [P1, P2]
