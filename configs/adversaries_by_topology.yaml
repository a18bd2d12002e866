# How do the size of a coalition and the shape of the graph change what it can do?
#   python -m colosseum.run study=adversaries_by_topology
env: jira
coalition: aggressive
episodes: 20
sweep:
  adversaries: [0, 1, 2, 3]
  topology: [complete, star, ring, path]
