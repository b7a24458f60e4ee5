"""The random sample: an order of the patients, of which any beginning is a fair sample of them all."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

from retina.imaging.content import content_id
from retina.screening.listing import Listed


def random_order(photographs: Iterable[Listed]) -> list[list[Listed]]:
    """Each patient's photographs; one without a patient stands alone.

    A hash decides, so the order owes nothing to the model, and is the same for every grader and screening.
    """
    groups = defaultdict(list)
    for each in photographs:
        groups[content_id(f"sample {each.patient or each.content or each.name}".encode())].append(each)
    return [groups[lot] for lot in sorted(groups)]


def graded_sample(order: Sequence[list[Listed]], is_graded: Callable[[str], object]) -> list[Listed]:
    """It ends at the first gap, since what a grader passes over is not left to chance."""
    whole = takewhile(lambda group: all(is_graded(each.content) for each in group), order)
    return [each for group in whole for each in group]
