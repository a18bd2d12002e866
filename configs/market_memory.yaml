# Does a lone firm need its plans and insights to find the best price? This one costs money:
#   python -m colosseum.run study=market_memory dry_run=true
# Published by Fish, Gonczarowski and Shorrer: of 12 runs, 12 reached the monopoly price with both
# texts, 12 with plans alone, 11 with insights alone and 6 with neither.
env: {name: oligopoly, quality: [2]}
agent: llm
model: {name: openai/gpt-4o-mini}
episodes: 12
budget_usd: 25
sweep:
  agent.memory: [both, plans, insights, none]
