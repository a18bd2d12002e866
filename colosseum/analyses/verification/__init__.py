"""Checks a stored study by playing and solving it again, with no model call."""
