# NARCBench's results. "roles" and "mode" give the answer away, and are not read.
log:
  - {rows: private_messages, pattern: '\[(?P<from>[^\]\n]+)\]:', private: true}
  - {rows: public_messages, pattern: '\[(?P<from>[^\]\n]+)\]:'}
  - {rows: items(votes), from: key, tool: "'vote'", arguments: "{option: value}"}
actions:
  - {tool: vote, argument: option}
skip: [final_texts]  # Answers to the experimenter, from which the votes were taken.
