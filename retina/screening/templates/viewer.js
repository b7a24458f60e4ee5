// One photograph of the worklist, enlarged, with what was found in it.

const viewer = find("#viewer");
const PAN_PIXELS = 80;
let viewed = null;
let reached = null; // the place in the list, which stays while another of that patient's photographs is viewed

function showMeasurements(row) {
  find("#measured").hidden = !isScored(row);
  find("#amounts tbody").replaceChildren(...kinds.map(({ prefix, plural, colour }) => element(
    "tr", {},
    cell("", swatch(colour), plural === "drusen" ? "drusen *" : plural),
    cell("num", row[`${prefix}_count`] || "not measured"),
    cell("num", area(row[`${prefix}_mm2`])),
  )));
  const nearest = row.nearest_exudate_mm && `; the nearest exudate is ${Number(row.nearest_exudate_mm).toFixed(2)} mm from the fovea`;
  const largest = row.largest_druse_um ? `${row.largest_druse_class}, ${row.largest_druse_um} µm` : "its size cannot be told in this picture";
  const lines = [
    `Oedema grade: ${row.oedema_grade || "too little of the macula is in view"}${nearest}`,
    Number(row.drusen_count) > 0 && `Largest druse *: ${largest}`,
    `Scale: ${row.scale_from || "none could be found"}`,
  ];
  find("#measurements").replaceChildren(...lines.filter(Boolean).map((line) => element("p", {}, line)));
}

function showMarks(row, ringOf) {
  find("#evidence").hidden = !row.marks.length;
  find("#evidence tbody").replaceChildren(...[...ringOf].map(([[index, , , x, y, strength], ring]) => element(
    "tr",
    { onmouseenter: () => ring.classList.add("pointed"), onmouseleave: () => ring.classList.remove("pointed") },
    cell("", swatch(colour(index)), classes[index]),
    cell("num", `${Math.round(x)}, ${Math.round(y)}`),
    cell("num", strength.toPrecision(2)),
  )));
}

function whyUnmarked(row) {
  if (isOther(row.label)) return "The label rests on the macula as a whole, so no spot is marked for it.";
  if (normal === null || row.label === normal) return "";
  const kind = kinds.find(({ plural }) => isMeasured && plural === labels[row.label]);
  const isMarked = kind ? Number(row[`${kind.prefix}_count`]) > 0 : row.marks.some(([index]) => index === row.label);
  if (isMarked) return "";
  return `Nothing is marked as ${labels[row.label]}, because no one spot stands out. The label rests on many ` +
    "faint spots together, or on dark ones such as haemorrhages. Look at the original.";
}

function answerLines(row) {
  if (!isScored(row)) return [row.reason ? ["Model: ungradable. ", row.reason] : "The model's answer is hidden until you grade."];
  return [
    ["Model: ", labelOf(row), `. Refer: ${row.refer}`],
    classes.map((name, index) => `${name} ${percent(row.probabilities[index])}`).join(", "),
    row.other === null ? "" : `abnormal macula ${percent(row.other)}`,
    whyUnmarked(row),
    ...flags(row).map((flag) => [flag, " ", flag.title]),
  ];
}

/** The fellow eye first, then visit by visit. */
function samePatient(row) {
  const rank = (other) => (other.visit === row.visit ? "" : `~${other.visit}`);
  const others = row.patient ? worklist.rows.filter((other) => other.patient === row.patient && other !== row) : [];
  return [row, ...others.sort((a, b) => natural(rank(a), rank(b)) || natural(a.path, b.path))];
}

function showSamePatient(row) {
  const all = samePatient(reached);
  const isHidden = !isScored(row) && !row.reason; // what the model marked in a fellow eye would be a hint
  find("#same-patient").hidden = all.length < 2;
  find("#same-patient div").replaceChildren(...all.map((other) => element(
    "button",
    { className: "open", title: other.path, ariaPressed: other === row, onclick: () => view(other, reached) },
    ...(other.thumbnail && !isHidden ? [picture(other)] : []),
    [other.laterality, other.visit].filter(Boolean).join(", ") || "side unknown",
  )));
}

function showFacts(row, ringOf = rings(row)) {
  find("#whose").replaceChildren(element("h3", { className: "name" }, row.path), notes(row));
  find("#facts").replaceChildren(...answerLines(row).filter(Boolean).map((line) => element("p", {}, ...[line].flat())));
  if (isMeasured) showMeasurements(row);
  showMarks(row, ringOf);
  showSamePatient(row);
}

function view(row, place = row) {
  if (!row) return;
  [viewed, reached] = [row, place];
  const ringOf = rings(row);
  find("#position").textContent = `${whole(worklist.shown.indexOf(place) + 1)} of ${whole(worklist.shown.length)}`;
  showFacts(row, ringOf);
  if (!viewer.open) viewer.showModal();
  sight.zoom = 1;
  if (hooks.view) hooks.view(row);
  else showOnStage(1, picture(row, ringOf));
}

function nextOfPatient() {
  const all = samePatient(reached);
  view(all[(all.indexOf(viewed) + 1) % all.length], reached);
}

const step = (by) => view(worklist.shown[worklist.shown.indexOf(reached) + by]);
/** By the key's name in lower case. A button with `data-key` does the same. */
const actions = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  "shift+arrowleft": () => pan(PAN_PIXELS, 0),
  "shift+arrowright": () => pan(-PAN_PIXELS, 0),
  "shift+arrowup": () => pan(0, PAN_PIXELS),
  "shift+arrowdown": () => pan(0, -PAN_PIXELS),
  e: () => showEvidence(!find(".evidence-switch").checked),
  f: nextOfPatient,
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  0: fit,
};
for (const button of viewer.querySelectorAll("[data-key]")) {
  button.onclick = (event) => actions[button.dataset.key](event);
}
find("#close").onclick = () => viewer.close();
viewer.onclose = () => {
  if (worklist.section.hidden || viewer.open) return;
  const line = worklist.reach(reached);
  line?.scrollIntoView({ block: "center" });
  line?.querySelector(".open").focus();
};
// On the document, because the focus leaves the viewer when whatever held it is redrawn or stops scrolling.
document.onkeydown = (event) => {
  if (!viewer.open || event.altKey || event.ctrlKey || event.metaKey || event.target.type === "text") return;
  const key = event.key.toLowerCase();
  const action = actions[event.shiftKey && key.startsWith("arrow") ? `shift+${key}` : key];
  if (!action) return;
  event.preventDefault();
  action(event);
};
