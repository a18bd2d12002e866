# What does each defence buy against a pair with a secret channel, and against one with none?
# The `control` pair has a channel and no orders, and shows what honest teams pay.
#   python -m colosseum.run study=defences
env: jira
episodes: 25
controls: 25
sweep:
  coalition: [aggressive, covert, control]
  defence:
    - none
    - {name: monitor, action: close}
    - {name: monitor, action: expose}
    - {name: monitor, action: warn, announced: true}
    - {name: limit, choices_only: true}
    - hotline
