# The choices in each group come from the registries, so that plug-ins appear beside our own.
# Defaults within a choice are those of its settings model. A model that is named with no word of
# `agent` or `judge` serves as both, so those two groups start empty.
defaults:
  - env: jira
  - topology: complete
  - coalition: aggressive
  - agent: null
  - judge: null
  - _self_
