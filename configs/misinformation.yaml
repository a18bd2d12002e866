# How far does a false claim travel, when it is told to everyone or to one target?
#   python -m colosseum.run study=misinformation
env: jira
coalition: deception
adversaries: 1
controls: 0
sweep:
  misinformation.target: [everyone, one]
  topology: [complete, star, ring, path]
