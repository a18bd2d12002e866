"""Why a file gives no episode, when nothing in it is damaged."""

from colosseum.errors import InputError


class EmptyLog(InputError):
    """The file holds nothing, or an empty list."""


class NotALog(InputError):
    """The file is in no format that is read, as against a damaged file of a known format."""
