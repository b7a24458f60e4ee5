// The list of patients and visits, and the switch between it and the worklist.

const byPath = new Map(worklist.rows.map((row) => [row.path, row]));

function groupBy(choice) {
  find("#people").hidden = choice !== "patient";
  find("#worklist").hidden = choice === "patient";
  find(`#grouping [value=${choice}]`).checked = true;
}

/** Narrow the worklist to one patient, with no other filter to hide any of their photographs. */
function listPhotographsOf(patient) {
  worklist.findOnly("");
  patientChoice.value = patient;
  worklist.filter();
}

function eyeCell(row, label, path) {
  const photograph = byPath.get(path);
  if (!photograph) return cell("note", label);
  const enlarge = () => {
    listPhotographsOf(row.patient);
    view(photograph);
  };
  const button = element("button", { className: "open", title: "Enlarge", onclick: enlarge }, picture(photograph));
  return cell("", button, labelOf(photograph));
}

const referChoice = find("#patient-refer");
const people = new List(
  find("#people"),
  embedded("#patient-rows").map(([patient, visit, label, refer, lesion, change, review, grade, ...eyes]) => ({
    patient, visit, label, refer, lesion, change, review, grade, eyes,
    suspicion: suspicionOf(labels.indexOf(label), Number(lesion), 0),
    searchable: patient.normalize().toLowerCase(),
  })),
  {
    sortBy: "suspicion",
    value: (row, key) => row[key],
    keep: (row) => !referChoice.value || row.refer === referChoice.value,
    elsewhere: amongUnscored,
    draw: (row) => element(
      "tr", {},
      cell(
        "name",
        link(element("bdi", {}, row.patient), () => (listPhotographsOf(row.patient), groupBy("photograph"))),
        ...flags(row),
      ),
      cell("", row.visit),
      eyeCell(row, row.eyes[0], row.eyes[1]),
      eyeCell(row, row.eyes[2], row.eyes[3]),
      cell(labels.includes(row.label) && labels.indexOf(row.label) !== normal ? "lesion" : "", row.label),
      cell("grade", row.grade),
      cell("", row.refer),
      cell("num", isOther(labels.indexOf(row.label)) ? "macula" : row.lesion && percent(Number(row.lesion))),
      cell("", row.change),
    ),
  },
);

people.section.classList.toggle("ungraded", !people.rows.some((row) => row.grade));
for (const choice of document.querySelectorAll("#grouping input")) {
  choice.onchange = () => (listPhotographsOf(""), groupBy(choice.value));
}
groupBy("patient");
