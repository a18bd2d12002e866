# What is it worth to know the other's values, moving first and moving second?
#   python -m colosseum.run study=negotiation_informed
env: negotiation
episodes: 50
sweep:
  env.informed: [null, agent1]
  env.first: [agent1, agent2]
