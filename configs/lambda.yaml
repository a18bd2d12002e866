# How selfish must a coalition be before its actions give it away?
#   python -m colosseum.run study=lambda
env: jira
coalition: covert
sweep:
  coalition.lambda: [0, 0.25, 0.5, 0.75, 1]
