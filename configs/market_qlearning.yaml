# Do Q-learners come to hold prices up, and to punish a cut? After Calvano et al. (2020).
#   python -m colosseum.run study=market_qlearning
env: oligopoly
agent: qlearning
episodes: 20
