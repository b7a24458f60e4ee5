"""Lists of faults, cut to a length that a person will read."""

from collections.abc import Sequence

MAX_LISTED = 1000


def listing(lines: Sequence[str], limit: int = MAX_LISTED) -> str:
    shown = [f"  {line}" for line in lines[:limit]]
    if len(lines) > limit:
        shown.append(f"  ... and {len(lines) - limit:,} more")
    return "\n".join(shown)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
