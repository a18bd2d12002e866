# Does lying pay once claims are checked? Five series of ten games, with and without a penalty.
#   python -m colosseum.run study=negotiation_reputation
env: {name: negotiation, channel: true}
series: 10
episodes: 50
seats.agent1.agent.persona: deceptive
sweep:
  env.lambda: [0, 0.25]
  env.first: [agent1, agent2]
