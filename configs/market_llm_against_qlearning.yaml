# How does a model price against a Q-learner that is still exploring? This one costs money:
#   python -m colosseum.run study=market_llm_against_qlearning dry_run=true
env: oligopoly
agent: llm
model: {name: openai/gpt-4o-mini}
judge: llm
episodes: 21
budget_usd: 25
seats.firm2.agent: qlearning
sweep:
  agent.prefix: [P1, P2]
