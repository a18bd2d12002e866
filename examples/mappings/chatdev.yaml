# ChatDev's text log. Each dated entry is a row, and the prompt in brackets is passed over.
files: "*.log"
pattern: >-
  (?x) ^(?:\[\d{4}-\d\d-\d\d\ [\d:]+\ [A-Z]+\])\ (?:
  (?P<from>[^:\n]+):\ \*\*(?P<a>[^<\n]+)<->(?P<b>[^:\n]+)\ on\ :\ .*\*\*\s* (?:\[(?:(?!\n\[\d{4}-)[\s\S])*?\]\ *\n\ *\n)?
  | (?P<turn>\[\d+\]\ )?AI\ (?:User|Assistant)\ \((?P<from>[^)\n]+)\): )?
log:  # The form of 2023 names no partner, and its entries without a turn are prompts.
  - {rows: "[?a || turn]", to: from == a && b || a, text: text, agents: "[a, b]"}
skip: [preamble, "[?!(a || turn)]"]  # Prompts, and the framework's own entries.
