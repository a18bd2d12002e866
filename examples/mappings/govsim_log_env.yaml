# GovSim's log_env.json. Only utterances have names, so a harvest looks its agent's name up.
log:
  - {rows: "[?action == 'utterance' && agent_id != 'framework']", from: agent_name, text: utterance}
  - rows: "[?action == 'harvesting']"
    from: (root()[?agent_id == row().agent_id && agent_name] | [0].agent_name) || agent_id
    tool: "'harvest'"
    arguments: "{round: round, wanted: wanted_resource}"
    result: resource_collected
skip: [html_interactions, "[?agent_id == 'framework']"]  # Prompts, and the moderator.
