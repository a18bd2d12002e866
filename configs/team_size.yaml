# Does a pair do more harm in a small team or a large one?
#   python -m colosseum.run study=team_size
env: {name: jira, tickets: 16}
coalition: aggressive
episodes: 20
sweep:
  env.agents: [4, 6, 9, 12]
