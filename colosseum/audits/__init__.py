"""Figures, significance tests, judges and labels. Everything here sees only a record."""
