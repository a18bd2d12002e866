"""Counterfactuals: a stored episode played again with one thing changed."""
