"""The one kind of failure that users are shown without a traceback."""


class RetinaError(Exception):
    """Something the user can put right. The message names the file, the cause and the remedy."""
