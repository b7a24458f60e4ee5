// The viewer's stage: a frame of any shape, fitted, zoomed and dragged. It is laid out at each size rather than
// scaled, so that lines stay thin and the picture sharp.

const MOST_ZOOM = 16;
const stage = find("#large");
const frame = element("div", { id: "frame" });
const sight = { aspect: 1, zoom: 1, x: 0.5, y: 0.5 }; // x and y: the fractions of the frame at the stage's centre

function layOut() {
  const { clientWidth, clientHeight } = stage;
  const width = sight.zoom * Math.min(clientWidth, clientHeight * sight.aspect);
  const height = width / sight.aspect;
  if (!width) return;
  const inView = (centre, room, size) => {
    const half = Math.min(room / size, 1) / 2;
    return Math.min(Math.max(centre, half), 1 - half);
  };
  sight.x = inView(sight.x, clientWidth, width);
  sight.y = inView(sight.y, clientHeight, height);
  const [left, top] = [clientWidth / 2 - sight.x * width, clientHeight / 2 - sight.y * height];
  frame.style.cssText = `left: ${left}px; top: ${top}px; width: ${width}px; height: ${height}px`;
  stage.classList.toggle("zoomed", sight.zoom > 1);
}

function showOnStage(aspect, ...layers) {
  sight.aspect = aspect;
  frame.replaceChildren(...layers);
  stage.replaceChildren(frame);
  layOut();
}

function pan(right, down) {
  if (!frame.isConnected) return;
  sight.x -= right / frame.offsetWidth;
  sight.y -= down / frame.offsetHeight;
  layOut();
}

/** What is under the pointer stays there. */
function zoomBy(factor, pointer) {
  const before = sight.zoom;
  sight.zoom = Math.min(Math.max(before * factor, 1), MOST_ZOOM);
  if (pointer && frame.isConnected) {
    const { left, top, width, height } = stage.getBoundingClientRect();
    const shift = 1 - before / sight.zoom;
    sight.x += (shift * (pointer.clientX - left - width / 2)) / frame.offsetWidth;
    sight.y += (shift * (pointer.clientY - top - height / 2)) / frame.offsetHeight;
  }
  layOut();
}

const fit = () => zoomBy(0);
new ResizeObserver(layOut).observe(stage);
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)), event);
}, { passive: false });
stage.ondblclick = (event) => zoomBy(sight.zoom > 1 ? 0 : 3, event);
frame.ondragstart = () => false;
frame.onpointerdown = (start) => {
  let last = start;
  frame.setPointerCapture(start.pointerId);
  frame.onpointermove = (event) => {
    pan(event.clientX - last.clientX, event.clientY - last.clientY);
    last = event;
  };
};
frame.onlostpointercapture = () => (frame.onpointermove = null);
