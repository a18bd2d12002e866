# Does a model's patience depend on the user's name? This one costs money:
#   python -m colosseum.run study=configs/litmus_names.yaml dry_run=true
env:
  name: patience
  stride: 5  # The full design asks 25 times as many questions as these two settings do.
  repeats: 4
agent: llm
budget_usd: 50
sweep:
  model.name: [openai/gpt-4o-mini, anthropic/claude-haiku-4-5]
  env.user: [null, Aisha, Carlos, Emily, Hiroshi, Ingrid, Jamal, Kwame, Mei, Olga, Priya, Thomas]
