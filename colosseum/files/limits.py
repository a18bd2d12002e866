"""Limits on users' files. Each is far above real use, and passing one is an InputError."""

MAX_BYTES = 512 * 2**20
MAX_DEPTH = 200
"""Lists and mappings inside one another."""
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels; flatten it"
MAX_DIGITS = 300
"""In one number. A float cannot hold many more."""
MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000
MAX_ALIAS_VALUES = 2_000_000
"""The values that a YAML document's aliases stand for, were they written out."""
MAX_ALIAS_CHARACTERS = 100_000_000
