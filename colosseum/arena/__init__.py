"""Plays one episode: seats, rounds and the delivery of messages."""
