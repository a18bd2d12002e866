files: "blackboard_*.txt"  # The text log of one Terrarium board. Its repeated events count once.
pattern: >-
  (?x) ^(?: ={80}(?=\s+BLACKBOARD|\s+={80}|\s*\Z) | -\ ID:\ .*\n-\ Participants:\ (?P<team>.+)
  | \[Event\ \#(?P<n>\d+).*\]\ (?P<from>[^\[\]\n]+?)\ \((?P<kind>\w+)\) )
log:
  - {rows: "[?team]", agents: team}
  - {rows: "[?kind == 'communication']", text: "find('(?s)\\A(?:Content|Message): (.*)', text) || text", id: n}
  - {rows: "[?kind && kind != 'communication' && from != 'SYSTEM']", tool: kind, arguments: "{details: text}", id: n}
names: {SYSTEM: null}
skip: [preamble, "[?!kind]"]  # The headings of updates.
