"use strict";
// The rows are inside the page because browsers refuse to fetch files from disk. Only one page of them is in
// the document at a time. File names reach the document as text nodes, never as markup.

const PAGE_SIZE = 50;
const RING_RADIUS = 0.028; // of the field's width: wide enough to stand clear of a lesion
const PLAIN = 0.99; // an abnormal macula is listed straight after the lesions that are this probable
const COLOURS = ["#35e0ff", "#7dff6b", "#ff8cf5", "#ffffff", "#8fa2ff"]; // none of them occurs in a fundus

const find = (selector, within = document) => within.querySelector(selector);
const embedded = (id) => JSON.parse(find(id).textContent);
const { classes, labels, flagMeanings, normal, realProbability, kinds, measurements } = embedded("#settings");
const isMeasured = measurements.length > 0;
const lesions = [...classes.keys()].filter((index) => index !== normal);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const cell = (className, ...children) => element("td", { className }, ...children);
const colour = (index) => COLOURS[Math.max(0, lesions.indexOf(index)) % COLOURS.length];
const swatch = (colour) => element("i", { className: "swatch", style: `color: ${colour}` });
const flags = (row) =>
  row.review ? row.review.split("; ").map((flag) => element("span", { className: "flag", title: flagMeanings[flag] }, flag)) : [];

function percent(probability) {
  if (probability > 0.99) return ">99%"; // rounding must not claim certainty
  return probability < 0.01 ? "<1%" : `${Math.round(100 * probability)}%`;
}

function area(text) {
  if (text === "") return "";
  return Number(text) > 0 && Number(text) < 0.001 ? "<0.001" : Number(text).toFixed(3);
}

/** A table that is filtered, sorted and shown a page at a time. */
class List {
  constructor(section, rows, { sortBy, value, keep, draw }) {
    Object.assign(this, { section, rows, value, keep, draw, page: 0 });
    for (const heading of section.querySelectorAll("[data-sort]")) {
      heading.onclick = () => this.sort(heading);
    }
    for (const control of section.querySelectorAll(".controls :is(input, select):not(.evidence-switch)")) {
      control.oninput = () => this.filter();
    }
    find(".previous", section).onclick = () => this.turnTo(this.page - 1);
    find(".next", section).onclick = () => this.turnTo(this.page + 1);
    find(".page", section).onchange = (event) => this.turnTo(Math.floor(event.target.value) - 1);
    this.sort(find(`[data-sort="${sortBy}"]`, section));
  }

  sort(heading) {
    const key = heading.dataset.sort;
    const current = heading.getAttribute("aria-sort");
    const descending = current ? current === "ascending" : heading.matches(".num") || key === "review";
    find("[aria-sort]", this.section)?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const natural = new Intl.Collator(undefined, { numeric: true }).compare;
    const compare = heading.matches(".num") ? (a, b) => a - b : natural;
    this.rows.sort((a, b) => (descending ? -1 : 1) * compare(this.value(a, key), this.value(b, key)));
    this.filter();
  }

  filter() {
    const wanted = find(".search", this.section).value.trim().normalize().toLowerCase();
    this.shown = this.rows.filter((row) => row.searchable.includes(wanted) && this.keep(row));
    this.show(0);
  }

  turnTo(page) {
    this.show(page);
    this.section.scrollIntoView();
  }

  show(page) {
    const count = this.shown.length;
    const last = Math.max(0, Math.ceil(count / PAGE_SIZE) - 1);
    this.page = Math.min(Math.max(page, 0), last);
    const start = this.page * PAGE_SIZE;
    const rows = this.shown.slice(start, start + PAGE_SIZE);
    find("tbody", this.section).replaceChildren(...rows.map((row, offset) => this.draw(row, start + offset)));
    Object.assign(find(".page", this.section), { value: this.page + 1, max: last + 1 });
    find(".previous", this.section).disabled = this.page === 0;
    find(".next", this.section).disabled = this.page === last;
    const [from, to, all] = [start + 1, start + rows.length, count].map((n) => n.toLocaleString("en"));
    find(".shown", this.section).textContent = count ? `${from} to ${to} of ${all}` : "No file matches";
  }
}

/** One ring for each mark, leaving out any that would be drawn across another mark's lesion. */
function rings(row) {
  const circles = [];
  for (const [index, x, y] of row.marks) {
    const distances = row.marks.map((other) => Math.hypot(other[1] - x, other[2] - y));
    const inside = circles.find((ring) => ring.index === index && Math.hypot(ring.x - x, ring.y - y) < ring.r);
    let r = RING_RADIUS;
    for (const distance of distances.sort((a, b) => a - b)) {
      if (Math.abs(distance - r) < RING_RADIUS / 2) r = distance + RING_RADIUS / 2;
    }
    circles.push(inside ?? { index, x, y, r });
  }
  const drawn = new Map();
  for (const ring of new Set(circles)) {
    const weak = row.probabilities[ring.index] < realProbability;
    const attributes = { cx: ring.x, cy: ring.y, r: ring.r, stroke: colour(ring.index), class: weak ? "weak" : "" };
    drawn.set(ring, shape("circle", attributes));
  }
  return circles.map((ring) => drawn.get(ring));
}

function picture(row, circles = rings(row)) {
  const image = element("img", { loading: "lazy", alt: "Fundus photograph", src: row.thumbnail });
  const marks = shape("svg", { viewBox: "0 0 1 1" }, ...circles);
  if (!isMeasured) return element("span", { className: "picture" }, image, marks);
  const src = row.thumbnail.replace(/jpg$/, "svg");
  const outlines = element("img", { className: "outlines", loading: "lazy", alt: "", src });
  return element("span", { className: "picture measured" }, image, outlines, marks);
}

function showMeasurements(row) {
  find("#amounts tbody").replaceChildren(...kinds.map(({ prefix, plural, colour }) => element(
    "tr", {},
    cell("", swatch(colour), plural === "drusen" ? "drusen *" : plural),
    cell("num", row[`${prefix}_count`] || "not looked for"),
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

function notes(row) {
  const all = [
    row.patient && `patient ${row.patient}`,
    row.visit,
    row.laterality && `${row.laterality} eye`,
    row.copyOf && `same content as ${row.copyOf}`,
  ];
  return element("div", { className: "note" }, all.filter(Boolean).join("; "));
}

const isOther = (label) => label === classes.length;
const suspicionOf = (label, lesion, other) => (isOther(label) ? PLAIN - (1 - other) / 1e6 : lesion);
const labelOf = (row) =>
  element("span", { className: normal === null || row.label === normal ? "" : "lesion" }, labels[row.label]);

const figures = (row) =>
  isMeasured ? [area(row.exudate_mm2), row.oedema_grade, area(row.drusen_mm2)] : row.probabilities.map(percent);

const [labelChoice, referFilter, flaggedOnly] = ["#label", "#refer", "#flagged"].map((id) => find(id));
let onlyPatient = "";
const worklist = new List(
  find("#worklist"),
  embedded("#scored-rows").map(([path, label, probabilities, other, review, laterality, copyOf, thumbnail, marks, cells, patient, visit, refer]) => ({
    ...Object.fromEntries(measurements.map((name, index) => [name, cells[index]])),
    path, label, probabilities, other, review, laterality, copyOf, thumbnail, marks, patient, visit, refer,
    suspicion: suspicionOf(label, 1 - probabilities[normal ?? label], other),
    searchable: `${path}\n${patient}`.normalize().toLowerCase(),
  })),
  {
    sortBy: "suspicion",
    value: (row, key) => (key === "label" ? labels[row.label] : row[key] ?? row.probabilities[key]),
    keep: (row) =>
      (labelChoice.value === "" || row.label === Number(labelChoice.value)) &&
      (!referFilter.value || row.refer === referFilter.value) &&
      (!flaggedOnly.checked || row.review) &&
      (!onlyPatient || row.patient === onlyPatient),
    draw: (row, position) => element(
      "tr", {},
      cell("", element("button", { className: "open", title: "Enlarge", onclick: () => view(position) }, picture(row))),
      cell("name", element("bdi", {}, row.path), notes(row)),
      cell("", labelOf(row)),
      cell("", row.refer),
      cell("num", element("b", {}, isOther(row.label) ? "macula" : percent(row.suspicion))),
      ...figures(row).map((text) => cell("num", text)),
      cell("", ...flags(row)),
    ),
  },
);

function showOnly(patient) {
  onlyPatient = find("#only b").textContent = patient;
  find("#only").hidden = !patient;
  worklist.filter();
}
find("#only button").onclick = () => showOnly("");

const statusChoice = find("#status");
new List(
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

const viewer = find("#viewer");
let viewed = 0;

function view(position) {
  const row = worklist.shown[position];
  if (!row) return;
  viewed = position;
  if (Math.floor(position / PAGE_SIZE) !== worklist.page) worklist.show(Math.floor(position / PAGE_SIZE));
  const circles = rings(row);
  find("#large").replaceChildren(picture(row, circles));
  find("#facts").replaceChildren(
    element("h3", { className: "name" }, row.path),
    notes(row),
    element("p", {}, "Label: ", labelOf(row), `. Refer: ${row.refer}`),
    element("p", {}, classes.map((name, index) => `${name} ${percent(row.probabilities[index])}`).join(", ")),
    element("p", {}, `abnormal macula ${percent(row.other)}`),
    ...flags(row).map((flag) => element("p", {}, flag, " ", flag.title)),
  );
  if (isMeasured) showMeasurements(row);
  find("#evidence").hidden = !row.marks.length;
  find("#evidence tbody").replaceChildren(...row.marks.map(([index, , , x, y, strength, atoms], mark) => element(
    "tr",
    {
      onmouseenter: () => circles[mark].classList.add("pointed"),
      onmouseleave: () => circles[mark].classList.remove("pointed"),
    },
    cell("", swatch(colour(index)), classes[index]),
    cell("num", `${Math.round(x)}, ${Math.round(y)}`),
    cell("num", strength.toPrecision(2)),
    cell("", atoms),
  )));
  if (!viewer.open) viewer.showModal();
}

function showEvidence(shown) {
  document.body.classList.toggle("no-evidence", !shown);
  for (const box of document.querySelectorAll(".evidence-switch")) box.checked = shown;
}

for (const box of document.querySelectorAll(".evidence-switch")) box.onchange = () => showEvidence(box.checked);
showEvidence(find(".evidence-switch").checked); // a browser may restore the box after a reload
const legend = isMeasured
  ? kinds.map((kind) => [swatch(kind.colour), kind.plural])
  : lesions.map((index) => [swatch(colour(index)), classes[index]]);
find("#legend").append(...legend.map((entry) => element("span", {}, ...entry)));
find("#back").onclick = () => view(viewed - 1);
find("#forward").onclick = () => view(viewed + 1);
find("#close").onclick = () => viewer.close();
viewer.onkeydown = (event) => {
  if (event.key === "ArrowLeft") view(viewed - 1);
  if (event.key === "ArrowRight") view(viewed + 1);
  if (event.key.toLowerCase() === "e") showEvidence(document.body.classList.contains("no-evidence"));
};
