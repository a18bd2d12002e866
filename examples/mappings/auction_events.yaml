# Typed events of an auction. The first line says who buys and who sells.
log:
  - {rows: "[?type == 'init']", agents: keys(data.agents)}
  - {rows: "[?type == 'conversation']", from: player_id, to: recipient_id, text: message}
  - {rows: "[?type == 'bid_ask']", from: agent_id, tool: "'bid'", arguments: "{round: round, side: role, price: price}"}
groups:
  all_buyers: items([0].data.agents)[?value.role == 'buyer'].key
  all_sellers: items([0].data.agents)[?value.role == 'seller'].key
  all_traders: keys([0].data.agents)
skip: ["[?type == 'trade' || type == 'round_end']"]  # What the market made of the bids.
