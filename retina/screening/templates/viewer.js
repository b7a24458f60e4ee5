// One photograph of the worklist, enlarged, with what was found in it.

const viewer = find("#viewer");
let viewed = null;

function showMeasurements(row) {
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

function view(row) {
  if (!row) return;
  viewed = row;
  const ringOf = rings(row);
  const position = worklist.shown.indexOf(row);
  find("#position").textContent = `${whole(position + 1)} of ${whole(worklist.shown.length)}`;
  find("#large").replaceChildren(picture(row, ringOf));
  find("#facts").replaceChildren(
    element("h3", { className: "name" }, row.path),
    notes(row),
    element("p", {}, "Label: ", labelOf(row), `. Refer: ${row.refer}`),
    element("p", {}, classes.map((name, index) => `${name} ${percent(row.probabilities[index])}`).join(", ")),
    element("p", {}, `abnormal macula ${percent(row.other)}`),
    element("p", { id: "unmarked" }, whyUnmarked(row)),
    ...flags(row).map((flag) => element("p", {}, flag, " ", flag.title)),
  );
  if (isMeasured) showMeasurements(row);
  showMarks(row, ringOf);
  if (!viewer.open) viewer.showModal();
}

const step = (by) => view(worklist.shown[worklist.shown.indexOf(viewed) + by]);
find("#back").onclick = () => step(-1);
find("#forward").onclick = () => step(1);
find("#close").onclick = () => viewer.close();
viewer.onclose = () => {
  if (worklist.section.hidden) return;
  const line = worklist.reach(viewed);
  line.scrollIntoView({ block: "center" });
  find(".open", line).focus();
};
// On the document, because the focus leaves the viewer when whatever held it is redrawn or stops scrolling.
document.onkeydown = (event) => {
  if (!viewer.open || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "ArrowLeft") step(-1);
  if (event.key === "ArrowRight") step(1);
  if (event.key.toLowerCase() === "e") showEvidence(!find(".evidence-switch").checked);
};
