"""How a referral rule fares against true labels, image by image and patient by patient."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from retina.model.held_out import HeldOut
from retina.model.proportions import wilson
from retina.model.referral import YES, refer, referral_rule

SENSITIVITIES = (0.8, 0.9, 0.95, 0.98, 0.99)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Share(_Part):
    count: int
    total: int
    ci_low: float
    ci_high: float


class Choice(_Part):
    """One value of `--sensitivity`. A share is None where nobody is of its kind."""

    sensitivity: float
    threshold: float | None
    caution: str | None
    referred: Share | None
    """Of those with any lesion."""
    by_lesion: dict[str, Share | None]
    spared: Share | None
    """Of those with none."""


class Referrals(_Part):
    """For images, or for patients."""

    choices: list[Choice]
    retakes: int
    """Left out of the shares, for want of a gradable photograph."""
    retakes_with_lesion: int


def compare_referrals(
    images: pd.DataFrame, classes: Sequence[str], held_out: HeldOut | None
) -> dict[str, Referrals]:
    """For "images" and "patients". Empty if the model has no normal class.

    `images` has the true `label`, the label that a screening has `given` (blank for a refusal), `p_<class>`,
    and the patient's `group`, `visit` and `eye`. A patient counts once at each visit.
    """
    rules = [referral_rule(held_out, classes, asked) for asked in SENSITIVITIES]
    if (normal := rules[0].normal) is None:
        return {}
    if held_out is None:
        rules = rules[:1]
    lesions = [name for name in classes if name != normal]
    rows = list(zip(images["given"], images[[f"p_{name}" for name in classes]].to_numpy(), strict=True))
    referred = pd.DataFrame([[refer(rule, "", *row, classes) == YES for rule in rules] for row in rows])
    has = pd.DataFrame({name: images["label"].to_numpy() == name for name in lesions})

    refused = images["given"] == ""
    eye_is_scored = (~refused).groupby([images["group"], images["visit"], images["eye"]]).transform("any")
    units = {
        "images": (np.arange(len(images)), refused),
        "patients": (
            images.groupby(["group", "visit"]).ngroup().to_numpy(),
            refused & ~(eye_is_scored & (images["eye"] != "")),
        ),
    }
    found = {}
    for name, (unit, needs_retake) in units.items():
        retake, patient = needs_retake.groupby(unit).any(), images["group"].groupby(unit).first()
        truth, answers = has.groupby(unit).any(), referred.groupby(unit).any()
        is_ill = truth.any(axis=1)
        choices = [
            Choice(
                sensitivity=rule.sensitivity,
                threshold=rule.threshold,
                caution=rule.caution,
                referred=_share(answers[number], is_ill & ~retake, patient),
                by_lesion={each: _share(answers[number], truth[each] & ~retake, patient) for each in lesions},
                spared=_share(~answers[number], ~is_ill & ~retake, patient),
            )
            for number, rule in enumerate(rules)
        ]
        found[name] = Referrals(
            choices=choices, retakes=int(retake.sum()), retakes_with_lesion=int((retake & is_ill).sum())
        )
    return found


def _share(hit: pd.Series, among: pd.Series, patient: pd.Series) -> Share | None:
    """With Wilson's interval for the effective number of cases, given how alike each patient's are."""
    count, total = int(hit[among].sum()), int(among.sum())
    if not total:
        return None
    share = count / total
    deviations = (hit[among] - share).groupby(patient[among]).sum()
    variance = (deviations**2).sum() / total**2
    effective = min(share * (1 - share) / variance, total) if variance > 1e-12 else len(deviations)
    low, high = wilson(share, effective)
    return Share(count=count, total=total, ci_low=low, ci_high=high)
