"""Scripted agents: a distributed algorithm that needs no model."""
