"""Snapshots of what the built-in parts do, so that no change goes without a new version."""
