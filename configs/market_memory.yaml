# Does a lone firm need its plans and insights to find the best price? This one costs money:
#   python -m colosseum.run study=market_memory dry_run=true
env: {name: oligopoly, quality: [2]}
agent: llm
model: {name: openai/gpt-4o-mini}
episodes: 12
budget_usd: 25
sweep:
  agent.memory: [both, plans, insights, none]
