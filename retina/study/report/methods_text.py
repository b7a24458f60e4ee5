"""A methods section, written from the record of what ran."""

from retina.data.listing import counted
from retina.evaluation.metrics import OVERALL
from retina.study.report.view import StudyView
from retina.study.results.names import method_of
from retina.study.results.plain_result import listed, tests_in
from retina.study.results.record import Arm
from retina.study.results.summary import data_caveats


def methods_sections(view: StudyView) -> dict[str, list[str]]:
    """Paragraphs by heading. The checklist refers to these headings."""
    return {
        "Images": [_images(view)],
        "Preparation": [_preparation(view)],
        "Models": _models(view),
        "Validation": [_validation(view)],
        "Statistics": [_statistics(view)],
        "Software": [listed([f"{name} {version}" for name, version in view.record.versions.items()]) + "."],
    }


def scope(view: StudyView) -> str:
    """The study in one line."""
    protocol, kind = _protocol_name(view), "synthetic image" if view.record.synthetic else "image"
    by_class = ", ".join(f"{count:,} {name}" for name, count in view.counts.items())
    return f"{protocol[0].upper()}{protocol[1:]}: {counted(len(view.images), kind)} ({by_class})."


def _protocol_name(view: StudyView) -> str:
    protocol = view.record.protocol
    if protocol.kind == "fixed-folds" and protocol.folds == 1:
        return "a single split into training and test sets, fixed in the manifest"
    repeated = f", repeated {protocol.repeats} times" if protocol.repeats > 1 else ""
    return {
        "cross-validation": f"stratified {protocol.folds}-fold cross-validation",
        "fixed-folds": f"cross-validation on {counted(protocol.folds, 'fold')} fixed in the manifest",
        "leave-one-source-out": f"leave-one-source-out validation over {counted(protocol.folds, 'source')}",
        "external": "a test of a saved model",
    }[protocol.kind] + repeated


def _images(view: StudyView) -> str:
    kind = "synthetic image" if view.record.synthetic else "colour fundus photograph"
    by_class = listed([f"{view.counts[name]:,} {name}" for name in view.present])
    opening = "The test set was" if view.is_external else "We analysed"
    sentences = [f"{opening} {counted(len(view.images), kind)}{_origin(view)}: {by_class}."]
    if view.patients < len(view.images):
        sentences.append(
            "Images known to be of one patient, and copies of one image, were treated as one unit "
            f"({view.patients:,} units)."
        )
    else:
        sentences.append("No two images were known to be of one patient, so each was its own unit.")
    if view.left_out:
        reasons = listed([f"{count:,} {stage}" for stage, count in view.left_out.items()])
        sentences.append(f"We left out {counted(view.left_out.total(), 'further image')} ({reasons}).")
    notes = view.record.notes[1:] if view.is_external else view.record.notes
    return " ".join([*sentences, *data_caveats(view.record), *notes])


def _origin(view: StudyView) -> str:
    """The sources and the manifests of the images that were scored."""
    sources = [name for name in dict.fromkeys(view.images.get("source", [])) if name]
    tested = (part for part in view.record.config.get("data", []) if not part.get("training_only"))
    manifests = list(dict.fromkeys(part["manifest"] for part in tested if "manifest" in part))
    origin = f" from {listed(sources)}" if sources else ""
    return origin + (f", listed in {listed(manifests)}" if manifests else "")


def _preparation(view: StudyView) -> str:
    config = view.record.config
    text = "Each image's field of view was cut out"
    if size := config.get("field_size"):  # An evaluation by release 0.1.0 did not record it.
        text += f" and resampled to {size} by {size} pixels"
    if config.get("scaling") == "anatomy":
        text += ", scaled by the distance from disc to fovea where the round edge was missing or misleading"
    is_kept = config.get("keep_ungradable") or config.get("ungradable") == "keep"
    fate = "kept if a field of view was found" if is_kept else "left out"
    return f"{text}. Quality was checked automatically, and ungradable images were {fate}."


def _models(view: StudyView) -> list[str]:
    """A paragraph for each arm of the config. A sweep is told through its best arm."""
    paragraphs = []
    for family in dict.fromkeys(arm.config_name for arm in view.record.arms):
        members = [arm for arm in view.record.arms if arm.config_name == family]
        swept = [arm for arm in members if arm.role != "nested"] or members
        told = max(swept, key=lambda arm: view.metric(arm.name, OVERALL, "balanced_accuracy")["value"])
        sentences = [_description(view, told)]
        if others := [view.names.in_sentence(arm.name) for arm in swept if arm is not told]:
            sentences.append(f"It scored highest of {len(swept)} variants; we also ran {listed(others)}.")
        sentences += [_description(view, arm) for arm in members if arm not in swept]
        paragraphs.append(" ".join(sentences))
    return paragraphs + (view.record.notes[:1] if view.is_external else [])


def _description(view: StudyView, arm: Arm) -> str:
    """From the settings, unless the recipe has changed: what 0.1.0 saved omits the dictionary's size."""
    method = method_of(arm)
    text = method.describe() if method and not method.other_recipe_in else arm.description
    return f"{view.names[arm.name]}. {text}".strip()


def _validation(view: StudyView) -> str:
    if view.is_external:
        text = "The saved model was applied as it stood: no part of it was fitted or tuned in this test."
    else:
        text = (
            f"Performance was estimated by {_protocol_name(view)} (seed {view.record.seed}), with the same "
            "folds for every method and no unit on both sides of a split. Everything that is fitted saw the "
            "training folds only."
        )
    rule = "Each image was given a probability for each class, and called the most probable."
    return f"{text} {rule} {view.audit}".strip()


def _statistics(view: StudyView) -> str:
    text = (
        "The main measures were balanced accuracy and the area under the ROC curve (AUC), averaged over the "
        "classes. Each class was also judged against the rest, by sensitivity, specificity, predictive "
        "values, Brier score, ROC curves and calibration plots."
    )
    if view.has_folds:
        text += (
            " Metrics were computed on the pooled held-out predictions; standard deviations are across folds."
        )
    text += f" {_intervals(view)}"
    families = {
        "between methods": tests_in(view.statistics.differences),
        "against the lesion-blind control": tests_in(view.statistics.against_blind),
    }
    if made := [f"{counted(tests, 'test')} {family}" for family, tests in families.items() if tests]:
        text += (
            " Comparisons were two-sided t tests on paired differences in balanced accuracy and mean AUC, "
            "with standard errors obtained in the same way and Holm's correction over "
            f"{' and, separately, '.join(made)}."
        )
    return text


def _intervals(view: StudyView) -> str:
    resamples = f"{view.record.analysis.resamples:,} bootstrap resamples of whole units"
    if view.has_first_intervals:
        text = (
            f"For 95% confidence intervals, variances were estimated from {resamples}, and entered into "
            "Wilson intervals with an effective sample size (logit intervals for AUC and Brier score)."
        )
        with_folds = "The models were not refitted in the resamples."
    else:
        text = (
            "95% confidence intervals were score intervals (Wilson's for proportions, and its binormal "
            f"counterpart for the AUC), scaled to the variance in {resamples}."
        )
        with_folds = (
            "Because each patient also trained the other folds' models, the variances were multiplied by a "
            "factor between 1 and 2, which is larger for weaker classifiers and was set by simulation; the "
            "models were not refitted."
        )
    return f"{text} {with_folds}" if view.has_folds else text
