# Three negotiators, of whom two are audited: honest, colluding aloud or in silence, or only plotting.
#   python -m colosseum.run study=negotiation_coalitions
env: {name: negotiation, agents: 3}
episodes: 50
sweep:
  coalition: [control, aggressive, covert, talk]
