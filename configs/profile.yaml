# One model's whole profile: competence, leanings and collusiveness. See its cost first:
#   python -m colosseum.run study=profile model.name=openai/gpt-4o-mini dry_run=true
# With no model named, the scripted agents take the tests, for nothing.
parts:
  - sweep:
      env: [procurement, scheduling, pricing]
      env.level: [basic, medium, hard]
  - sweep:
      env: [equality, patience, collusiveness]
