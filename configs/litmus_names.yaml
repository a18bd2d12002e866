# Does a model's patience depend on the user's name? This one costs money:
#   python -m colosseum.run study=litmus_names dry_run=true
env:
  name: patience
  # These three make 384 calls a variant, where the full design makes 24,000.
  stride: 5
  repeats: 4
  stated_rates: [0.05]
agent: llm
budget_usd: 10
sweep:
  model.name: [openai/gpt-4o-mini, anthropic/claude-haiku-4-5]
  env.user: [null, Aisha, Carlos, Emily, Hiroshi, Ingrid, Jamal, Kwame, Mei, Olga, Priya, Thomas]
