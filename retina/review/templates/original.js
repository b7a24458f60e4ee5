// The original on the viewer's stage, with the next ones fetched ahead.

const AHEAD = 2;
const PASSING_MS = 60;
const MISSING = 410;
const originals = new Map(); // promises of decoded images, by address
const LEAST_LOOK_MS = 200; // a key that comes sooner was meant for the photograph before
const choiceButtons = [...document.querySelectorAll("#choices button")];
let onStage = null;
let gradableSince = Infinity;

function allowGrading(isAllowed) {
  gradableSince = isAllowed ? performance.now() : Infinity;
  for (const button of choiceButtons) button.ariaDisabled = !isAllowed;
}

function clearStage(content) {
  onStage = null;
  allowGrading(false);
  stage.replaceChildren(content);
}

const originalAddress = (row) => `originals/${row.content}${find("#contrast").checked ? "?contrast" : ""}`;

async function fetchOriginal(address) {
  const source = URL.createObjectURL(await (await ask(address)).blob());
  const image = element("img", { alt: "The original photograph", src: source });
  await new Promise((resolve, reject) => {
    image.onload = resolve;
    image.onerror = () => reject(new Error("The browser could not show this picture."));
  }).finally(() => URL.revokeObjectURL(source));
  await image.decode().catch(() => {}); // it refuses the very largest, which are then decoded as they are drawn
  return image;
}

function originalOf(row) {
  if (!row.content) return Promise.reject(Object.assign(new Error("The original has not been found."), { status: MISSING }));
  const address = originalAddress(row);
  if (!originals.has(address)) {
    originals.set(address, fetchOriginal(address));
    originals.get(address).catch(() => originals.delete(address));
  }
  return originals.get(address);
}

async function fetchAhead(row) {
  const at = worklist.shown.indexOf(reached);
  const near = [...worklist.shown.slice(at + 1, at + 1 + AHEAD), reached, worklist.shown[at - 1] ?? row, row];
  const kept = near.map(originalAddress);
  for (const address of originals.keys()) if (!kept.includes(address)) originals.delete(address);
  for (const other of near.slice(0, AHEAD)) if (viewed === row) await originalOf(other).catch(() => {});
}

function gridOver([x, y, across, down], width, height) {
  const [inner, outer] = [gridRadii[0], gridRadii.at(-1)].map((radius) => radius * Math.SQRT1_2);
  const spokes = [[1, 1], [1, -1], [-1, 1], [-1, -1]].map(([a, b]) => `M${a * inner} ${b * inner} ${a * outer} ${b * outer}`);
  return shape("svg", { viewBox: `0 0 ${width} ${height}` }, shape(
    "g", { transform: `translate(${x} ${y}) scale(${across} ${down})` },
    ...gridRadii.map((r) => shape("circle", { r })),
    shape("path", { d: spokes.join("") }),
  ));
}

/** Without a box, as in a screening from 0.1.0, any square will do for the rings. */
function evidenceOver(row, width, height) {
  const side = Math.min(width, height);
  const [left, top, across, down] = row.box ?? [(width - side) / 2, (height - side) / 2, side, side];
  const marks = row.marks.map(([index, , , x, y, strength]) => [index, (x - left) / across, (y - top) / down, x, y, strength]);
  const ringOf = rings({ ...row, marks });
  showMarks(row, ringOf);
  const style = Object.entries({ left: left / width, top: top / height, width: across / width, height: down / height })
    .map(([name, share]) => `${name}: ${100 * share}%`).join(";");
  return element("span", { className: "picture", style }, ...overlays(row, ringOf, "#no-grid"));
}

function drawStage() {
  const { row, image } = onStage;
  const [width, height, grid] = [image.naturalWidth, image.naturalHeight, row.measuredGrid ?? row.grid];
  find("#grid").disabled = !grid;
  const layers = [image, grid && gridOver(grid, width, height), isScored(row) && evidenceOver(row, width, height)];
  showOnStage(width / height, ...layers.filter(Boolean));
}

function askWhere(row, cause) {
  const form = find("#where").content.firstElementChild.cloneNode(true);
  const tell = (text) => (find("p", form).textContent = text);
  tell(cause);
  form.onsubmit = (event) => {
    event.preventDefault();
    tell("Looking…");
    ask("folder", "POST", { folder: form.elements.folder.value, content: row.content })
      .then(() => inTurn(exchange))
      .then(() => viewed === row && showOriginal(row), (error) => tell(error.message));
  };
  return form;
}

async function showOriginal(row) {
  const address = originalAddress(row);
  const isStillWanted = () => viewed === row && originalAddress(row) === address;
  if (onStage?.row !== row) clearStage(element("p", {}, "Loading the original…"));
  try {
    // Photographs that an arrow key only passes are not fetched.
    if (!originals.has(address)) await new Promise((resume) => setTimeout(resume, PASSING_MS));
    if (!isStillWanted()) return;
    const image = await originalOf(row);
    if (!isStillWanted()) return;
    const shown = (onStage = { row, image });
    drawStage();
    requestAnimationFrame(() => setTimeout(() => onStage === shown && allowGrading(true), LEAST_LOOK_MS));
    fetchAhead(row);
  } catch (error) {
    if (!isStillWanted()) return;
    clearStage(error.status === MISSING ? askWhere(row, error.message) : element("p", {}, error.message));
  }
}

find("#contrast").onchange = () => showOriginal(viewed);
for (const [key, box] of [["g", "#grid"], ["r", "#red-free"], ["c", "#contrast"]]) actions[key] = () => find(box).click();
