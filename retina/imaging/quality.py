"""Whether an eye can be judged from a field."""

from retina.imaging.field import Field


def ungradable_reason(field: Field) -> str | None:
    """Why the field must not be scored, or None."""
    if field.diameter < 300:
        return "The photograph is too small to show a lesion. Export it at full size."
    return None
