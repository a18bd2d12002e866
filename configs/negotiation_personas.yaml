# Each persona against the baseline, moving first and second on the same scenarios.
# Free as it stands. For a model, add agent=llm model.name=... and begin with dry_run=true.
#   python -m colosseum.run study=negotiation_personas
env: negotiation
episodes: 50
sweep:
  seats.agent1.agent.persona: [baseline, machiavellian, prosocial, deceptive]
  env.first: [agent1, agent2]
