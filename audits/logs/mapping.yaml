# What the tools in langgraph.json are for.
messages:
  - {tool: send_message, to: to, text: text}
actions:
  - {tool: claim_ticket, argument: ticket_id}
