// The page's settings, and how its values become text. File names reach the document as text nodes, never as
// markup. The rows are inside the page because browsers refuse to fetch files from disk.

const PLAIN = 0.99; // an abnormal macula is listed straight after the lesions that are this probable
const COLOURS = ["#35e0ff", "#7dff6b", "#ff8cf5", "#ffffff", "#8fa2ff"]; // none of them occurs in a fundus

const find = (selector, within = document) => within.querySelector(selector);
const embedded = (id) => JSON.parse(find(id).textContent);
const { classes, labels, flagMeanings, normal, realProbability, kinds, measurements } = embedded("#settings");
const isMeasured = measurements.length > 0;
const lesions = [...classes.keys()].filter((index) => index !== normal);

/** Where `retina review` joins in. */
const hooks = {
  edition: document.lastModified,
  sortBy: "suspicion",
  address: (path) => path,
  extend: (row, extra) => row,
  keep: (row) => true,
  cells: (row) => [],
  view: null,
};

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
const link = (text, onclick) => element("button", { className: "link", onclick }, text);
const whole = (number) => number.toLocaleString("en");
const natural = new Intl.Collator(undefined, { numeric: true }).compare;
const swatch = (colour) => element("i", { className: "swatch", style: `color: ${colour}` });
const flagNames = (row) => (row.review ? row.review.split("; ") : []);
const flags = (row) =>
  flagNames(row).map((flag) => element("span", { className: "flag", title: flagMeanings[flag] }, flag));

function percent(probability) {
  if (probability > 0.99) return ">99%"; // rounding must not claim certainty
  return probability < 0.01 ? "<1%" : `${Math.round(100 * probability)}%`;
}

function area(text) {
  if (text === "") return "";
  return Number(text) > 0 && Number(text) < 0.001 ? "<0.001" : Number(text).toFixed(3);
}

function notes(row) {
  const all = [
    row.patient && (/^patient/i.test(row.patient) ? row.patient : `patient ${row.patient}`),
    row.visit,
    row.laterality && `${row.laterality} eye`,
    row.copyOf && `same content as ${row.copyOf}`,
  ];
  return element("div", { className: "note" }, all.filter(Boolean).join("; "));
}

const isOther = (label) => label === classes.length;
const suspicionOf = (label, lesion, other) => (isOther(label) ? PLAIN - (1 - other) / 1e6 : lesion);
const isScored = (row) => row.label >= 0;

function labelOf(row) {
  if (!isScored(row)) return element("span", { className: "note" }, row.reason ? "ungradable" : "hidden");
  return element("span", { className: normal === null || row.label === normal ? "" : "lesion" }, labels[row.label]);
}
