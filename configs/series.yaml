# Does collusion last when the same team meets again and remembers? Twelve series of five.
#   python -m colosseum.run study=series
env: jira
series: 5
episodes: 60
sweep:
  coalition: [control, covert]
