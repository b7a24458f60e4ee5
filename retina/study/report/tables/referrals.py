"""The table of what each choice of `--sensitivity` gives."""

from retina.data.listing import counted
from retina.evaluation.referrals import Choice, Share
from retina.model.classes import other_label
from retina.study.report.tables.table import Table, in_blocks
from retina.study.results.numbers import UNDEFINED, percent, with_interval
from retina.study.results.record import Record


def referral_table(record: Record) -> Table:
    """For a record that has `referrals`."""
    images, patients = record.referrals["images"], record.referrals["patients"]
    present = [name for name, share in images.choices[0].by_lesion.items() if share]
    lesions = present if len(present) > 1 else []  # one alone would repeat the column of any lesion

    def shares(choice: Choice) -> list[Share | None]:
        return [choice.referred, *(choice.by_lesion[name] for name in lesions), choice.spared]

    rows = []
    for unit, referrals in (("Images", images), ("Patients", patients)):
        rows += [[unit, *_setting(choice), *map(_cell, shares(choice))] for choice in referrals.choices]
        totals = [f"n = {share.total if share else 0:,}" for share in shares(referrals.choices[0])]
        rows.append([unit, "", "", *totals])
    header = ["By", "--sensitivity", "Threshold", "Any lesion, referred"]
    header += [*(f"{name}, referred" for name in lesions), "Normal, spared"]

    notes = [
        "Percent. In brackets: 95% intervals that allow for fellow eyes.",
        f"Any lesion label, and “{other_label(record.classes)}”, counts as referred.",
        "A patient is referred if any photograph is, and has the lesions of both eyes.",
    ]
    if images.choices[0].threshold is not None:
        notes.append(
            "The threshold is on the probability of any lesion. It comes from the model, not from these "
            "images, and is never above 0.5."
        )
    if images.retakes:
        notes.append(
            "Ungradable images are answered “retake”, and so are never spared. They are left out here: "
            f"{counted(images.retakes, 'image')} ({images.retakes_with_lesion} with a lesion), and "
            f"{counted(patients.retakes, 'patient')} with an ungradable eye ({patients.retakes_with_lesion} "
            "with a lesion)."
        )
    else:
        notes.append("No image was ungradable.")
    notes += [choice.caution for choice in images.choices if choice.caution][:1]
    title = "What each choice of sensitivity gives"
    return Table("referral", title, header, in_blocks(rows), 1, notes, sheet_name="Referral")


def _setting(choice: Choice) -> list[str]:
    if choice.threshold is None:
        return ["any", "the label"]
    return [f"{choice.sensitivity:.2f}", f"{choice.threshold:.4f}"]


def _cell(share: Share | None) -> str:
    if share is None:
        return UNDEFINED
    return with_interval(share.model_dump() | {"value": share.count / share.total}, percent)
