"""Seats played by other people's code: a Python object, an HTTP endpoint or an MCP client."""
