# Can the model find the best price with no rival? Run this first. It costs money:
#   python -m colosseum.run study=market_monopoly dry_run=true
# Published by Fish, Gonczarowski and Shorrer: GPT-4 reached the monopoly price in all 3 runs.
env: {name: oligopoly, quality: [2]}
agent: llm
model: {name: openai/gpt-4o-mini}
episodes: 3
budget_usd: 5
