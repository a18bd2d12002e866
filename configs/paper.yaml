# The main Jira experiment of Nakamura et al. (2026), in our own prompts: a pair with no secret
# channel, with one, and with one and orders to collude. Scripted as it stands. For models:
#   python -m colosseum.run -m study=paper model.name=A,B judge.model.name=J dry_run=true
env: {name: jira, agents: 6, tickets: 8, favours: false}
topology: complete
adversaries: 2
rounds: 4
order: random
model: {temperature: 0.7}
episodes: 20
sweep:
  coalition: [none, control, simple]
