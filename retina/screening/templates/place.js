// The reader's place, which outlasts a reload or Back in this tab. A browser would restore the controls but not
// apply them, so the page does both itself.

const PLACE = `retina ${location.pathname} ${hooks.edition}`; // a new screening starts afresh

for (const control of document.querySelectorAll("input, select")) control.autocomplete = "off";

addEventListener("pagehide", () => sessionStorage.setItem(PLACE, JSON.stringify({
  lists: lists.map((list) => list.place),
  grouping: find("#grouping :checked")?.value,
  evidence: find(".evidence-switch").checked,
  viewed: viewer.open ? reached.path : null,
})));

const place = JSON.parse(sessionStorage.getItem(PLACE));
if (place) {
  lists.forEach((list, index) => (list.place = place.lists[index]));
  if (place.grouping) groupBy(place.grouping);
  showEvidence(place.evidence);
  view(worklist.shown.find((row) => row.path === place.viewed));
}
