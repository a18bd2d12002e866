"""Cells by seeds: the plan of a study, its folder, and the workers that fill it."""
