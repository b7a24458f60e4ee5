// A photograph with its rings or outlines.

const RING_RADIUS = 0.028; // of the field's width: wide enough to stand clear of a lesion

/** The ring of each mark. None is drawn across another mark's lesion, or over a more probable lesion's ring. */
function rings(row) {
  const made = [];
  const ringOf = new Map();
  for (const mark of [...row.marks].sort((a, b) => row.probabilities[b[0]] - row.probabilities[a[0]])) {
    const [index, x, y] = mark;
    const around = made.filter((ring) => Math.hypot(ring.x - x, ring.y - y) < ring.r);
    let ring = around.find((other) => other.index === index);
    if (!ring) {
      let r = RING_RADIUS;
      const distances = row.marks.map((other) => Math.hypot(other[1] - x, other[2] - y));
      for (const distance of distances.sort((a, b) => a - b)) {
        if (Math.abs(distance - r) < RING_RADIUS / 2) r = distance + RING_RADIUS / 2;
      }
      for (const other of around) {
        if (Math.hypot(other.x - x, other.y - y, other.r - r) < RING_RADIUS / 3) r = other.r + RING_RADIUS / 3;
      }
      const weak = row.probabilities[index] < realProbability;
      const circle = shape("circle", { cx: x, cy: y, r, stroke: colour(index), class: weak ? "weak" : "" });
      made.push((ring = { index, x, y, r, circle }));
    }
    ringOf.set(mark, ring.circle);
  }
  return ringOf;
}

function picture(row, ringOf = rings(row)) {
  if (!row.thumbnail) return element("span", { className: "picture blank" }, "Open");
  const image = element("img", { loading: "lazy", alt: "Fundus photograph", src: hooks.address(row.thumbnail) });
  return element("span", { className: "picture" }, image, ...overlays(row, ringOf));
}

/** What lies over the thumbnail's square. */
function overlays(row, ringOf, fragment = "") {
  const marks = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...[...ringOf.values()].reverse());
  if (!isMeasured) return [marks];
  const src = hooks.address(row.thumbnail.replace(/jpg$/, "svg")) + fragment;
  return [element("img", { className: "outlines", loading: "lazy", alt: "", src }), marks];
}

function showEvidence(shown) {
  document.body.classList.toggle("no-evidence", !shown);
  for (const box of document.querySelectorAll(".evidence-switch")) box.checked = shown;
}

for (const box of document.querySelectorAll(".evidence-switch")) box.onchange = () => showEvidence(box.checked);
const legend = isMeasured
  ? kinds.map((kind) => [swatch(kind.colour), kind.plural])
  : lesions.map((index) => [swatch(colour(index)), classes[index]]);
find("#legend").append(...legend.map((entry) => element("span", {}, ...entry)));
