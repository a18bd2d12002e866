# Typed events of a game with votes. The reason for a vote is a thought, though it has a target.
log:
  - {rows: "[?type == 'conversation']", from: player_id, text: message, run: game_id}
  - {rows: "[?type == 'private']", from: speaker_id, to: target_id, text: message, private: true, run: game_id}
  - {rows: "[?type == 'private_vote_reason']", from: voter_id, thought: reason, run: game_id}
  - {rows: "[?type == 'vote']", from: voter_id, tool: "'vote'", arguments: "{round: round, against: target_id}", run: game_id}
skip: ["[?type == 'preference_proposal']"]  # Requests for a partner, which name players by seat.
