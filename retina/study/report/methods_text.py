"""A methods section, written from the record of what ran."""

from collections.abc import Iterable

from retina.data.listing import counted
from retina.evaluation.metrics import OVERALL
from retina.study.report.view import StudyView
from retina.study.results.summary import data_caveats


def methods_paragraphs(view: StudyView) -> list[str]:
    return [_images(view), *_arms(view), _protocol(view), _statistics(view), _software(view)]


def protocol_name(view: StudyView) -> str:
    protocol = view.record.protocol
    repeated = f", repeated {protocol.repeats} times" if protocol.repeats > 1 else ""
    return {
        "cross-validation": f"stratified {protocol.folds}-fold cross-validation",
        "fixed-folds": f"cross-validation on {counted(protocol.folds, 'fold')} fixed in the manifest",
        "leave-one-source-out": f"leave-one-source-out validation over {counted(protocol.folds, 'source')}",
        "external": "a test of a saved model",
    }[protocol.kind] + repeated


def _listed(items: Iterable[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def _value(setting: object) -> str:
    return "+".join(map(str, setting)) if isinstance(setting, list) else str(setting)


def _images(view: StudyView) -> str:
    kind = "synthetic image" if view.record.synthetic else "colour fundus photograph"
    by_class = _listed(f"{count:,} {name}" for name, count in view.counts.items() if count)
    sentences = [f"We analysed {counted(len(view.images), kind)}: {by_class}."]
    if view.patients < len(view.images):
        sentences.append(
            "Images known to be of one patient, and copies of one image, were treated as one unit "
            f"({view.patients:,} units)."
        )
    else:
        sentences.append("No two images were known to be of one patient, so each was its own unit.")
    if view.left_out:
        reasons = _listed(f"{count:,} {stage}" for stage, count in view.left_out.items())
        sentences.append(f"We left out {counted(view.left_out.total(), 'further image')} ({reasons}).")
    return " ".join([*sentences, *data_caveats(view.record), *view.record.notes])


def _arms(view: StudyView) -> list[str]:
    """A paragraph for each arm of the config. A sweep is told through its best arm."""
    paragraphs = []
    for family in dict.fromkeys(arm.family or arm.name for arm in view.record.arms):
        members = [arm for arm in view.record.arms if (arm.family or arm.name) == family]
        swept = [arm for arm in members if arm.role != "nested"] or members
        told = max(swept, key=lambda arm: view.metric(arm.name, OVERALL, "balanced_accuracy")["value"])
        sentences = [f"Arm “{told.name}”. {told.description}".strip()]
        if len(swept) > 1:
            values = (
                f"{key} ({', '.join(dict.fromkeys(_value(arm.swept.get(key)) for arm in swept))})"
                for key in told.swept
            )
            sentences.append(f"It scored highest of {len(swept)} arms that vary {_listed(values)}.")
        sentences += [f"Arm “{arm.name}”. {arm.description}".strip() for arm in members if arm not in swept]
        paragraphs.append(" ".join(sentences))
    return paragraphs


def _protocol(view: StudyView) -> str:
    if view.record.protocol.kind == "external":
        text = "The saved model was applied as it stood: no part of it was fitted or tuned in this test."
    else:
        text = (
            f"Performance was estimated by {protocol_name(view)} (seed {view.record.seed}), with the same "
            "folds for every arm and no unit on both sides of a split. Everything that is fitted saw the "
            "training folds only."
        )
    verdict = view.findings.audit
    return f"{text} {verdict.message}" if verdict else text


def _statistics(view: StudyView) -> str:
    text = "Each class was judged against the rest."
    if view.has_folds:
        text += (
            " Metrics were computed on the pooled held-out predictions; standard deviations are across folds."
        )
    text += (
        f" For 95% confidence intervals, variances were estimated from {view.record.analysis.resamples:,} "
        "bootstrap resamples of whole units, and entered into Wilson intervals with an effective sample size "
        "(logit intervals for AUC and Brier score)."
    )
    if view.has_folds:
        text += " The models were not refitted in the resamples."
    if len(view.statistics.differences):
        text += (
            " Arms were compared by two-sided t tests on paired differences in balanced accuracy and mean "
            "AUC, with standard errors from the same resamples and Holm's correction over "
            f"{len(view.statistics.differences)} tests."
        )
    return text


def _software(view: StudyView) -> str:
    return f"Software: {_listed(f'{name} {version}' for name, version in view.record.versions.items())}."
