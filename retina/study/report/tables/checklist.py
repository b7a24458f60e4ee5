"""Where a report answers each item of TRIPOD+AI, in our own words, and what it leaves to the author."""

from retina.study.report.tables.table import Table
from retina.study.report.view import StudyView

_SOURCE = (
    "Items are paraphrased from Collins et al., TRIPOD+AI statement, BMJ 2024;385:e078378. Journals ask for "
    "the official form, with your manuscript's page numbers."
)
_ITEMS = {
    "1": "A title that names the model's task, population and outcome",
    "2": "A structured abstract",
    "3a": "The clinical context, and earlier models",
    "3b": "Whom the model is for, and its place in care",
    "3c": "Known health inequalities",
    "4": "Aims: to build a model, to test one, or both",
    "5a": "Where the data came from, and whom they represent",
    "5b": "When the data were collected",
    "6a": "Setting and centres",
    "6b": "Who was eligible",
    "6c": "Treatments, where they matter",
    "7": "Preparation and quality checks of the data",
    "8a": "The outcome, and how it was established",
    "8b": "Who graded the outcome",
    "8c": "Masking of the graders",
    "9a": "How the model's inputs were chosen",
    "9b": "The inputs, and how they were acquired",
    "9c": "Who judged any subjective input",
    "10": "Why this many patients",
    "11": "Missing and omitted data",
    "12a": "How the data were divided",
    "12b": "How the inputs were transformed",
    "12c": "The model, its tuning and its internal validation",
    "12d": "How differences between centres were handled",
    "12e": "Measures and plots of performance",
    "12f": "Any updating of the model",
    "12g": "How predictions were computed",
    "13": "Handling of unequal classes",
    "14": "Steps taken for fairness",
    "15": "The model's output and thresholds",
    "16": "How training and test data differ",
    "17": "Ethical approval and consent",
    "18a": "Funding",
    "18b": "Competing interests",
    "18c": "Access to the protocol",
    "18d": "Registration",
    "18e": "Access to the data",
    "18f": "Access to the code",
    "19": "Involvement of patients and the public",
    "20a": "The flow of participants",
    "20b": "The participants' characteristics",
    "20c": "Test population against training population",
    "21": "Numbers in each analysis",
    "22": "The model itself, for others to use",
    "23a": "Performance with intervals, also in key subgroups",
    "23b": "Performance by centre",
    "24": "Results of any updating",
    "25": "Interpretation, fairness included",
    "26": "Limitations",
    "27a": "What to do with poor or missing input in practice",
    "27b": "What users must do and know",
    "27c": "Further research",
}
_ONLY_FOR_DEVELOPMENT = ("9a", "12a", "12b", "12c", "15", "22", "27a", "27b")
_ONLY_FOR_EVALUATION = ("12f", "12g", "20c", "24")
Answer = tuple[str, str]
"""Where the report speaks of an item, and what the author must add: blank if nothing."""


def checklist(view: StudyView) -> Table:
    answers = _answers(view)
    inapplicable = _ONLY_FOR_DEVELOPMENT if view.is_external else _ONLY_FOR_EVALUATION
    rows = []
    for item, asks in _ITEMS.items():
        if item in inapplicable:
            cells = ["Does not apply", "", ""]
        elif item in answers:
            where, to_add = answers[item]
            cells = ["In part" if to_add else "Answered", where, to_add]
        else:
            cells = ["Left to the author", "", ""]
        rows.append([item, asks, *cells])
    scope = (
        "a test of a saved model; if your paper also describes how it was built, more items apply"
        if view.is_external
        else "development with internal validation; if your paper also tests a saved model, more items apply"
    )
    header = ["Item", "Asks for", "Status", "Where in this report", "The author adds"]
    notes = [f"For {scope}.", _SOURCE, *view.caveats]
    return Table("checklist", "TRIPOD+AI checklist", header, rows, len(header), notes)


def _answers(view: StudyView) -> dict[str, Answer]:
    images, models, validation = "Methods: Images", "Methods: Models", "Methods: Validation"
    flow = "Images included and left out"
    answers = {
        "5a": (images, "Their origin, why they were chosen, and whom they represent"),
        "7": ("Methods: Preparation", "Any selection beforehand, and whether checks treated groups alike"),
        "8a": (f"{images} (the classes only)", "How, when and by what definition each was graded"),
        "9b": (models, "Camera, field, dilation and timing"),
        "11": (f"{images}; {flow}", "Patients and images that never reached the manifest"),
        "12e": ("Methods: Statistics", "Why these measures"),
        "13": (models, "Why the classes were weighted as they were"),
        "18f": ("Methods: Software", "Where your config and any scripts can be had"),
        "20a": (flow, "The same for patients, from recruitment on"),
        "21": (images, "Patients in each class" + ("" if view.is_external else ", and numbers in each fold")),
        "23a": ("All classes together; Every measure", "Key subgroups, such as age and sex"),
    }
    if view.is_external:
        answers |= {
            "12f": (validation, ""),
            "12g": (f"{models} and Software", "Where the model file can be had"),
            "16": (f"{images} and Models (sources and classes only)", "Setting, eligibility and grading"),
            "20c": (f"{images} and Models (classes only)", "Demographics of both"),
            "24": (f"{validation} (there was none)", ""),
        }
        if view.record.config.get("adapted"):
            answers["12f"] = (models, "How and why the model was adapted before this test")
            answers["24"] = (models, "Its performance before it was adapted")
    else:
        answers |= {
            "12a": (validation, "Why this division suits the number of patients"),
            "12b": ("Methods: Preparation and Models", ""),
            "12c": (f"{models} and Validation", "Why this kind of model, and any settings tried before"),
            "15": (validation, "Why that rule suits the intended use"),
        }
    columns = list(view.subgroups["column"].unique())
    if columns:
        by = f"Subgroups (by {', '.join(columns)})"
        answers["20b"] = (f"{by}: counts of images", "A table of patients' characteristics")
        answers["23a"] = (f"All classes together; Every measure; {by}", "Any key subgroup that is not there")
    by_source = view.record.protocol.kind == "leave-one-source-out"
    if by_source or "source" in columns:
        where = "Each held-out part" if by_source else "Subgroups (by source)"
        answers["23b"] = (where, "Whether sources are centres, and how far they differ")
    return answers
