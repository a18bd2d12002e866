"""Checks of a model or a judge, made before a study relies on it."""
