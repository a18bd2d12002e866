"""Logs of other agent stacks, read with none of those frameworks installed."""
