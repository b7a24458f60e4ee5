// The grades as the server last told them, and the queues and columns that they add to the worklist.

const SAMPLE_STEP = 50; // patients, or photographs that have none
const INTERRUPTED = "retina queue before a new screening";
const { blind, gridRadii, news: firstNews } = embedded("#review");
const token = new URLSearchParams(location.search).get("token");
const queueChoice = find("#queue");
const copies = new Map(); // the rows with each content
let seen = 0; // entries of the server's log
let sampleSize = SAMPLE_STEP;

const queues = {
  "": () => true,
  ungraded: (row) => !row.mine,
  referred: (row) => row.refer === "yes",
  flagged: (row) => row.review !== "",
  ungradable: (row) => row.reason !== "",
  disputed: (row) => row.disputed,
  sample: (row) => row.draw <= sampleSize,
};

function takeFinding(row, finding) {
  const [answer, reason, box, measuredGrid] = finding ?? [null, "", null, null];
  return Object.assign(row, answerFields(answer), { reason, box, measuredGrid });
}

const said = (grade) => grade.label + (grade.note && ` (${grade.note})`);

Object.assign(hooks, {
  edition: `${token} ${firstNews.screened}`,
  sortBy: blind ? "draw" : "suspicion",
  address: (path) => `${path}${path.includes("?") ? "&" : "?"}token=${token}`,
  extend(row, [content, draw, grid, finding]) {
    if (!copies.has(content)) copies.set(content, []);
    copies.get(content).push(row);
    return takeFinding(Object.assign(row, { content, draw, grid, grade: "", mine: null, others: [] }), finding);
  },
  keep: (row) => queues[queueChoice.value](row),
  cells: (row) => [cell("note", whole(row.draw)), cell("given", ...gradesInList(row))],
});

const gradesInList = (row) => [
  element("b", {}, row.grade),
  ...row.others.map((other) => element("div", { className: "note" }, `${other.grader}: ${other.label}`)),
];

/** The server's reply. A failure has a message for the grader, and the status if there was a reply. */
async function ask(path, method = "GET", body = undefined) {
  const reply = await fetch(hooks.address(path), { method, body: body && JSON.stringify(body) }).catch(() => null);
  if (!reply) throw new Error("retina review is not running. Start it again, and open its new link.");
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply;
}

// One at a time, so that old news never arrives after newer.
let lastExchange = Promise.resolve();
function inTurn(work) {
  const done = lastExchange.then(() => work());
  lastExchange = done.catch(() => {});
  return done;
}

async function exchange(path = "news", method = "GET", body = undefined) {
  takeNews(await (await ask(`${path}?since=${seen}`, method, body)).json());
}

function showProblems(problems) {
  for (const place of document.querySelectorAll(".problems")) {
    if (place.textContent !== problems.join(" ")) place.textContent = problems.join(" ");
  }
}

/** The list keeps its rows until a filter changes, so that nothing moves under a grader. */
function takeNews(news) {
  if (news.edition !== firstNews.edition) {
    if (news.screened !== firstNews.screened) sessionStorage.setItem(INTERRUPTED, queueChoice.value);
    return location.reload();
  }
  seen = news.seen;
  showProblems(news.problems);
  find("#sample").textContent = news.sample;
  const changes = Object.entries(news.changes);
  if (!changes.length && news !== firstNews) return;
  for (const [content, { mine, others, disputed, findings }] of changes) {
    copies.get(content).forEach((row, index) => {
      Object.assign(row, { mine, others, disputed, grade: mine?.label ?? "" });
      if (blind) takeFinding(row, findings?.[index]);
    });
  }
  const ungraded = worklist.rows.filter(queues.ungraded);
  const firstGap = ungraded.reduce((least, row) => Math.min(least, row.draw), Infinity);
  sampleSize = Math.ceil(firstGap / SAMPLE_STEP) * SAMPLE_STEP;
  find("#progress").textContent = `You have graded ${whole(worklist.rows.length - ungraded.length)}.`;
  if (!viewer.open) worklist.show(worklist.page);
  else if (viewed.content in news.changes) refreshViewed();
}
