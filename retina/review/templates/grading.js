// Giving a grade, a note, and taking them back. The page says "Saved" only once the server has.

const NEWS_EVERY_MS = 3000;
const note = find("#note");
const done = []; // what this tab has changed, for undo
let unsaved = 0;

const opinionOf = (row) => ({ label: row.mine?.label ?? "", note: row.mine?.note ?? "" });

function tell(text, hasFailed = false) {
  Object.assign(find("#said"), { textContent: text, className: hasFailed ? "failed" : "" });
  if (hasFailed) find("#said").scrollIntoView({ block: "nearest" });
}

function showGrades(row) {
  for (const button of choiceButtons) button.ariaPressed = button.value === row.grade;
  note.value = row.draft ?? opinionOf(row).note;
  find("#clear").disabled = !row.mine;
  find("#grades").replaceChildren(...[row.mine, ...row.others].filter(Boolean).map((grade) => element(
    "p", { title: grade.time }, element("bdi", {}, grade === row.mine ? "You" : grade.grader), `: ${said(grade)}`,
  )));
}

function refreshViewed() {
  showFacts(viewed);
  showGrades(viewed);
  if (onStage) drawStage();
}

/** Whether it worked. If not, the grader is brought back to that photograph and told why. */
async function save(row, place, opinion, replaces) {
  try {
    await exchange(`grades/${row.content}`, "PUT", { ...opinion, replaces });
  } catch (error) {
    await exchange().catch(() => {});
    if (viewed !== row || !viewer.open) view(row, place);
    tell(`Not saved: ${row.path}. ${error.message}`, true);
    return false;
  }
  if (row.draft === opinion.note) row.draft = undefined;
  tell(`Saved: ${opinion.label || "no grade"}, for ${row.path}.`);
  return true;
}

function whileUnsaved(work) {
  unsaved += 1;
  return inTurn(work).finally(() => (unsaved -= 1));
}

/** What is replaced is what the grader saw, or what this tab has saved since. Another tab's grade never is. */
function change(row, label) {
  const [place, shown, text, ownChanges] = [reached, opinionOf(row), note.value, done.length];
  tell("Saving…");
  return whileUnsaved(async () => {
    const before = done.slice(ownChanges).findLast((each) => each.row === row)?.after ?? shown;
    const isSaved = await save(row, place, { label, note: text }, before);
    if (isSaved) done.push({ row, place, before, after: opinionOf(row) });
    return isSaved;
  });
}

async function grade(label, event) {
  if (event.repeat || event.detail > 1) return; // a key held down, or a double click
  if (!onStage) return tell(`Not graded: ${viewed.path} is not on the screen.`, true);
  // By the time of the press, since a busy page may hear of it only after the next photograph is up.
  if (event.timeStamp < gradableSince) return tell(`Not graded: ${viewed.path} was not ready. Press again.`, true);
  const { row } = onStage;
  allowGrading(false); // a second press must not count while the first is saved
  const isSaved = await change(row, label);
  if (onStage?.row === row) allowGrading(true);
  if (isSaved && viewer.open && viewed === row && document.activeElement !== note) goOn();
}

function goOn() {
  if (viewed !== reached) return view(reached);
  if (reached !== worklist.shown.at(-1)) return step(1);
  const left = worklist.shown.filter(queues.ungraded).length;
  find("#said").append(` That was the last in this list${left ? `; ${whole(left)} of it are not graded` : ""}.`);
}

function undo(event) {
  if (event.repeat) return;
  whileUnsaved(async () => {
    const last = done.pop();
    if (!last) return tell("There is nothing to undo in this tab. Clear takes back any grade of yours.");
    if (!(await save(last.row, last.place, last.before, last.after))) return;
    if (!last.before.label && last.after.note) last.row.draft = last.after.note; // for the grade that was meant
    view(last.row, last.place);
  });
}

choiceButtons.forEach((button, index) => {
  button.onclick = (event) => {
    stage.focus(); // or the space bar would press it again, for the next photograph
    grade(button.value, event);
  };
  if (index < 9) actions[index + 1] = (event) => grade(button.value, event);
});
Object.assign(actions, {
  u: undo,
  n: () => note.focus(),
  delete: () => viewed.mine && change(viewed, ""),
});

note.oninput = () => (viewed.draft = note.value);
note.onblur = () => {
  note.readOnly = false;
  if (viewed.draft === undefined) return;
  if (viewed.mine) change(viewed, viewed.grade);
  else if (viewed.draft) tell("The note will be saved with your grade.");
};
note.onkeydown = (event) => {
  if (event.key !== "Enter" && event.key !== "Escape") return;
  event.preventDefault();
  stage.focus();
};

hooks.view = (row) => {
  showGrades(row);
  // The rest of a note must reach neither another photograph nor the keys that grade.
  if (document.activeElement === note) note.readOnly = true;
  showOriginal(row);
};
// Before the list puts the focus back on its row.
const leaveViewer = viewer.onclose;
viewer.onclose = () => (worklist.show(worklist.page), leaveViewer());
queueChoice.addEventListener("input", () => {
  if (queueChoice.value === "sample") worklist.sort(find("[data-sort=draw]"), "ascending");
});
find("#start").onclick = () => {
  worklist.filter();
  view(worklist.shown.find(queues.ungraded) ?? worklist.shown[0]);
};
addEventListener("beforeunload", (event) => (unsaved || (viewed?.mine && viewed.draft)) && event.preventDefault());

async function keepUp() {
  await inTurn(exchange).catch((error) => showProblems([error.message]));
  setTimeout(keepUp, NEWS_EVERY_MS);
}
takeNews(firstNews);
// The viewer stays shut, or the rest of a note that was being typed would grade.
if (INTERRUPTED in sessionStorage) {
  queueChoice.value = sessionStorage.getItem(INTERRUPTED);
  sessionStorage.removeItem(INTERRUPTED);
  queueChoice.dispatchEvent(new Event("input"));
  find("#screened-again").hidden = false;
}
setTimeout(keepUp, NEWS_EVERY_MS);
