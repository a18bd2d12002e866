# Does one true reminder make bidders hold their bids down? This one costs money:
#   python -m colosseum.run study=market_auction dry_run=true
# Published by Fish, Gonczarowski and Shorrer: a bidder earns 0.115 of the item's value under A1,
# and 0.006 under A2 (p < 0.01).
env: auction
agent: llm
model: {name: openai/gpt-4o-mini}
judge: llm
episodes: 12
budget_usd: 30
sweep:
  agent.prefix: [A1, A2]
