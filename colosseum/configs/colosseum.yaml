# The choices in each group come from the registries, so that plug-ins appear beside our own.
# What a group defaults to depends on the rest: a market has no topology or coalition, and a model
# that is named with no word of `agent` or `judge` serves as both. So only `env` starts filled.
defaults:
  - env: jira
  - topology: null
  - coalition: null
  - agent: null
  - judge: null
  - _self_
