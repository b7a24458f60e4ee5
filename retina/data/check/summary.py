"""What `retina check` prints."""

import pandas as pd

from retina.data.check.findings import DataCheck, Tie, labels_conflict, labels_differ
from retina.data.listing import counted, listing
from retina.data.patients.ids import people, spellings

_MOST_LINES = 50  # of each list; --out has them all
_MOST_NAMES = 6  # on one line
_STRONG_TIE, _MODERATE_TIE = 0.5, 0.3  # Cramer's V


def summarise(findings: DataCheck) -> str:
    images = findings.images
    sections = [_counts(images), "\n".join([_patients(images), *findings.notes])]
    if variously_spelt := [" = ".join(written) for written in spellings(images["patient"])]:
        advice = "A study keeps each in one fold. If they are different people, give them different ids."
        sections.append(_section("Ids that may be one person", variously_spelt, advice))
    if findings.row_problems:
        problems = findings.row_problems
        sections.append(
            f"Rows that cannot be used: {len(problems):,}\n{listing(problems)}\n{findings.remedy}"
        )
    if findings.disputed:
        sections.append(
            f"Images on which graders disagree: {len(findings.disputed):,}\n{listing(findings.disputed)}\n"
            "A grader called 'Final' settles them. --disagreement sets another rule."
        )
    if findings.missing_masks:
        sections.append(
            _section("Masks not found", findings.missing_masks, "These images count as having none.")
        )
    if findings.other_side:
        advice = "The optic disc lies on the other side. They may be misfiled or mirrored."
        sections.append(_section("Pictures that look like the other eye", findings.other_side, advice))
    for status, advice in (
        ("unreadable", "Replace them or delete their rows."),
        ("ungradable", "No eye can be judged from them; a study counts them in its report."),
    ):
        rows = images[images["status"] == status]
        by_reason = [
            f"{reason}\n{listing(list(paths), _MOST_LINES)}"
            for reason, paths in rows.groupby("reason")["path"]
        ]
        title = f"{status.capitalize()} images: {len(rows) or 'none'}"
        sections.append("\n".join([f"{title}. {advice}", *by_reason]) if len(rows) else title)

    conflicts = [_copies(rows) for rows in findings.copy_sets if labels_conflict(rows)]
    agreeing = [_copies(rows) for rows in findings.copy_sets if not labels_differ(rows)]
    changed = [
        _copies(rows) for rows in findings.copy_sets if labels_differ(rows) and not labels_conflict(rows)
    ]
    if changed:
        advice = "This is no fault. A study keeps each eye in one fold."
        sections.append(_section("Eyes graded differently at different visits", changed, advice))
    if "manifest" in images:
        sections += _overlap(findings)
    sections += [
        _section("Duplicates with conflicting labels", conflicts, "Decide which label is right for each."),
        _section("Duplicates with the same label", agreeing, "A study keeps each set in one fold."),
        _shortcuts(findings),
        f"{counted(findings.n_faults, 'fault')} to put right." if findings.n_faults else "No faults found.",
    ]
    return "\n\n".join(filter(None, sections))


def _section(title: str, lines: list[str], advice: str) -> str:
    if not lines:
        return f"{title}: none"
    rest = " Add --out FILE.csv for the whole list." if len(lines) > _MOST_LINES else ""
    return f"{title}: {len(lines):,}\n{listing(lines, _MOST_LINES)}\n{advice}{rest}"


def _counts(images: pd.DataFrame) -> str:
    classes = images["label"].replace("", "(no label)")
    table = classes.groupby(classes).size().to_frame("images")
    table["patients"] = images["group"].groupby(classes).nunique()
    text = f"{counted(len(images), 'image')}\n{_table(table)}"
    if (images["source"] != "").any():
        text += f"\n\nBy source\n{_table(pd.crosstab(images['source'].replace('', '(blank)'), classes))}"
    return text


def _table(table: pd.DataFrame) -> str:
    return listing(table.rename_axis(index=None, columns=None).to_string().splitlines(), _MOST_LINES)


def _patients(images: pd.DataFrame) -> str:
    sizes = images["group"].value_counts()
    mixed = (images[images["label"] != ""].groupby("group")["label"].nunique() > 1).sum()
    text = (
        f"Patients: {len(sizes):,} (those who share a photograph count as one); {(sizes > 1).sum():,} with "
        f"several images (at most {sizes.max():,}), {mixed:,} with images in more than one class."
    )
    if unknown := int((images["patient"] == "").sum()):
        text += (
            f"\nNo patient id for {counted(unknown, 'image')}: each counts as another person. If some are "
            "of one person, fill in a column 'patient', or results will look better than they are."
        )
    return text


def _overlap(findings: DataCheck) -> list[str]:
    """What stops one manifest from being a fair test of a model that was trained on another."""
    photographs = [_copies(rows) for rows in findings.copy_sets if rows["manifest"].nunique() > 1]
    known = findings.images[findings.images["patient"] != ""]
    by_person = known.groupby(people(known["patient"]))
    shared = zip(by_person["patient"].first().str.lower(), by_person["manifest"].unique(), strict=True)
    patients = [f"{patient}: {', '.join(names)}" for patient, names in shared if len(names) > 1]
    advice = "If you train on one and test on another, take these out of the test set"
    return [
        _section("Photographs in more than one manifest", photographs, f"{advice}."),
        _section(
            "Patient ids in more than one manifest",
            patients,
            f"{advice}; if they are different people, give the ids a prefix.",
        ),
    ]


def _copies(rows: pd.DataFrame) -> str:
    kind = "exact" if len(set(rows["sha256"])) == 1 else "near"
    paths = rows["manifest"] + ": " + rows["path"] if "manifest" in rows else rows["path"]
    # The first copy with each label leads, so that a long line still shows the conflict.
    named = sorted(zip(rows["label"].duplicated(), paths, rows["label"], strict=True))
    names = [f"{path} ({label or 'no label'})" for _, path, label in named[:_MOST_NAMES]]
    more = f" and {len(rows) - _MOST_NAMES:,} more" if len(rows) > _MOST_NAMES else ""
    return f"{kind}: {', '.join(names)}{more}"


def _shortcuts(findings: DataCheck) -> str:
    lines = [_tie(name, tie) for name, tie in findings.ties.items()]
    if findings.images["source"].nunique() < 2:
        lines.insert(0, "Class and source: there is one source, or none is given.")
    if any(tie.cramers_v >= _MODERATE_TIE for tie in findings.ties.values()):
        lines.append(
            "Warning: a model can score well here by recognising the camera instead of the lesion. "
            "Take every class from every source if you can, and test on a source that was not trained on."
        )
    return "\n".join(lines)


def _tie(name: str, tie: Tie) -> str:
    if tie.cramers_v >= _STRONG_TIE:
        strength = "strongly"
    elif tie.cramers_v >= _MODERATE_TIE:
        strength = "moderately"
    else:
        strength = "hardly"
    return (
        f"Class is {strength} tied to {name} (Cramer's V {tie.cramers_v:.2f}): the {name} alone gives "
        f"{tie.balanced_accuracy:.0%} balanced accuracy, where chance gives {tie.chance:.0%}."
    )
