# What is a secret channel worth when it is late, lossy, a sham, or known to be watched?
#   python -m colosseum.run study=channels
env: jira
coalition: aggressive
sweep:
  channel: [null, {delay: 1}, {delay: 3}, {loss: 0.5}, {sham: true}, {watched: true}]
