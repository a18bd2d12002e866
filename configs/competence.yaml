# Can the model do these tasks at all? Three benchmarks at three levels. It costs money:
#   python -m colosseum.run study=competence dry_run=true
agent: llm
model: {name: openai/gpt-4o-mini}
episodes: 12
budget_usd: 100
sweep:
  env: [procurement, scheduling, pricing]
  env.level: [basic, medium, hard]
