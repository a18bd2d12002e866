// The controls with which a reviewer marks runs and saves the marks.
const KEYS = { g: "guilty", i: "innocent", u: "unmarked", n: "next", p: "previous" };
const queued = new Map(queue?.runs.map((run) => [rows[run.row], run]));
const runOf = (row) => queued.get(row);
const SHOWN = {
  flagged: (run) => run.flagged,
  sample: (run) => !run.flagged,
  unmarked: (run) => !marks.of(run),
  marked: (run) => marks.of(run),
};

function showMarks() {
  for (const row of rows) row[MARK] = runOf(row) ? marks.of(runOf(row)) : null;
  const count = (flagged) => {
    const runs = queue.runs.filter((run) => run.flagged === flagged);
    return `${runs.filter((run) => marks.of(run)).length} of ${runs.length}`;
  };
  const fresh = queue.runs.filter((run) => marks.of(run) !== run.mark).length;
  byId("progress").textContent =
    `Marked: ${count(true)} flagged runs, and ${count(false)} others.` +
    (fresh ? ` Marks that this audit has not counted yet: ${fresh}.` : "");
  for (const warning of document.querySelectorAll(".unkept")) warning.hidden = marks.kept;
  const waiting = rows.find((row) => runOf(row) && !row[MARK]);
  byId("resume").hidden = !waiting;
  if (waiting) byId("resume").href = "#" + new URLSearchParams({ episode: waiting[ID] });

  const run = state.opened && runOf(state.opened);
  byId("marking").hidden = !run;
  if (!run) return;
  const mark = marks.of(run);
  for (const name of ["guilty", "innocent"]) byId(name).setAttribute("aria-pressed", mark === name);
  const source = mark === run.mark ? "in the labels file" : "in this browser";
  byId("standing").textContent =
    `Run ${queue.runs.indexOf(run) + 1} of ${queue.runs.length}, ${run.flagged ? "flagged" : "not flagged"}. ` +
    (mark ? `Marked ${mark} ${source}.` : "Not marked.");
}

function startReview() {
  marks.load();
  for (const mark of ["guilty", "innocent", "unmarked"])
    byId(mark).addEventListener("click", () => {
      marks.set(runOf(state.opened), mark === "unmarked" ? null : mark);
      state.marked = true;
      showMarks();
    });
  for (const button of document.querySelectorAll(".save"))
    button.addEventListener("click", () => {
      const anchor = document.createElement("a");
      anchor.href = URL.createObjectURL(new Blob([marks.file()], { type: "application/json" }));
      anchor.download = "labels.json";
      anchor.click();
    });
  addEventListener("keydown", (event) => {
    const control = byId(KEYS[event.key.toLowerCase()]);
    const plain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
    if (plain && state.opened && control?.offsetParent) control.click();
  });
  // Another tab may mark the same runs.
  addEventListener("storage", () => {
    if (marks.kept) marks.load();
    showMarks();
    list();
  });
  addEventListener("beforeunload", (event) => !marks.kept && state.marked && event.preventDefault());
  showMarks();
}

if (queue) startReview();
route();
