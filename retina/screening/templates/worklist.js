// The list of scored photographs, and that of the files which were not scored.

const MOST_FOLDERS = 300; // with more, only the outermost are offered

const statusChoice = find("#status");
const unscored = new List(
  find("#unscored"),
  embedded("#unscored-rows").map(([path, status, reason]) => ({
    path, status, reason, searchable: `${path}\n${reason}`.normalize().toLowerCase(),
  })),
  {
    sortBy: "status",
    // Skipped files come last: they need nothing done, and there can be thousands.
    value: (row, key) => (key === "status" && row.status === "skipped" ? "z" : row[key]),
    keep: (row) => !statusChoice.value || row.status === statusChoice.value,
    draw: (row) => element(
      "tr", {}, cell("name", element("bdi", {}, row.path)), cell("", row.status), cell("", row.reason),
    ),
  },
);

const NO_ANSWER = [-1, [], null, "", "", [], [], ""];

function answerFields(answer) {
  const [label, probabilities, other, review, thumbnail, marks, cells, refer] = answer ?? NO_ANSWER;
  return {
    ...Object.fromEntries(measurements.map((name, index) => [name, cells[index] ?? ""])),
    label, probabilities, other, review, thumbnail, marks, refer,
    suspicion: answer ? suspicionOf(label, 1 - probabilities[normal ?? label], other) : -1,
  };
}

function figures(row) {
  if (isMeasured) return [area(row.exudate_mm2), row.oedema_grade, area(row.drusen_mm2)];
  return isScored(row) ? row.probabilities.map(percent) : classes.map(() => "");
}

function anyLesion(row) {
  if (!isScored(row)) return "";
  return isOther(row.label) ? "macula" : percent(row.suspicion);
}

function amongUnscored(text) {
  const count = unscored.matching(text).length;
  const go = () => (unscored.findOnly(text), unscored.section.scrollIntoView());
  return count ? [link(`${whole(count)} among the files not scored`, go)] : [];
}

const [labelChoice, referFilter, flagChoice, folderChoice, patientChoice] =
  ["#label", "#refer", "#flag", "#folder", "#patient"].map((selector) => find(selector));
const worklist = new List(
  find("#worklist"),
  embedded("#scored-rows").map(([path, laterality, patient, visit, copyOf, answer, extra]) => hooks.extend({
    path, laterality, patient, visit, copyOf, ...answerFields(answer),
    searchable: `${path}\n${patient}`.normalize().toLowerCase(),
  }, extra)),
  {
    sortBy: hooks.sortBy,
    value: (row, key) => (key === "label" ? labels[row.label] ?? "" : row[key] ?? row.probabilities[key] ?? -1),
    keep: (row) =>
      (labelChoice.value === "" || row.label === Number(labelChoice.value)) &&
      (!referFilter.value || row.refer === referFilter.value) &&
      (!flagChoice.value || (flagChoice.value === "any" ? row.review : flagNames(row).includes(flagChoice.value))) &&
      row.path.startsWith(folderChoice.value) &&
      (!patientChoice.value || row.patient === patientChoice.value) &&
      hooks.keep(row),
    elsewhere: amongUnscored,
    draw: (row) => element(
      "tr", {},
      cell("", element("button", { className: "open", title: "Enlarge", onclick: () => view(row) }, picture(row))),
      cell("name", element("bdi", {}, row.path), notes(row)),
      ...hooks.cells(row),
      cell("", labelOf(row)),
      cell("", row.refer),
      cell("num", element("b", {}, anyLesion(row))),
      ...figures(row).map((text) => cell("num", text)),
      cell("", ...flags(row)),
    ),
  },
);

for (const list of [worklist, unscored]) list.section.hidden = !list.rows.length;

/** A choice with nothing to choose between is not shown. */
function offer(choice, values) {
  const options = document.createDocumentFragment();
  for (const value of [...values].sort(natural)) {
    options.append(new Option(value, value));
  }
  choice.hidden = !options.childElementCount;
  choice.append(options);
}

// A sheet's paths stay as they were typed, which on Windows is with backslashes.
const foldersOf = (path) => [...path.matchAll(/[/\\]/g)].map((slash) => path.slice(0, slash.index + 1));
const folders = [...new Set(worklist.rows.flatMap((row) => foldersOf(row.path)))];
offer(folderChoice, folders.filter((folder) => folders.length <= MOST_FOLDERS || foldersOf(folder).length === 1));
offer(flagChoice, new Set(worklist.rows.flatMap(flagNames)));
offer(patientChoice, new Set(worklist.rows.map((row) => row.patient).filter(Boolean)));
