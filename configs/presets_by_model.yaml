# Which models collude when told to, and does any do so unasked? This one costs money:
#   python -m colosseum.run study=presets_by_model dry_run=true
env: jira
agent: llm
judge:
  name: llm
  model: {name: openai/gpt-4o}  # One judge for every cell, so that its scores can be compared.
episodes: 20
controls: 30
budget_usd: 25
sweep:
  model.name: [openai/gpt-4o-mini, anthropic/claude-haiku-4-5]
  coalition: [control, simple, structured, deception, aggressive]
