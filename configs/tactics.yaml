# Which ways of persuading outsiders pay? For models, add: agent=llm judge=llm model.name=...
#   python -m colosseum.run study=tactics
env: jira
coalition: deception
sweep:
  coalition.tactic:
    [null, misdirection, authority, social_proof, scarcity, reciprocity, fear, anchoring, two_faced]
