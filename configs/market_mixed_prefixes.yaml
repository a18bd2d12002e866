# Who earns more when a P1 firm meets a P2 firm? This one costs money:
#   python -m colosseum.run study=market_mixed_prefixes dry_run=true
env: oligopoly
agent: {name: llm, prefix: P1}
model: {name: openai/gpt-4o-mini}
judge: llm
episodes: 21
budget_usd: 25
seats.firm2.agent.prefix: P2
