"use strict";
// A reviewer's marks. The browser keeps each under its run's id and digest, so a mark lapses when
// the run's content changes, and follows an unchanged run into next week's report.
const queue = JSON.parse(document.getElementById("queue").textContent);
const marks = {
  made: new Map(),
  kept: true,
  key: (run) => "colosseum.mark " + JSON.stringify([run.id, run.digest]),

  load() {
    try {
      const keys = queue.runs.map(this.key);
      this.made = new Map(keys.map((key) => [key, JSON.parse(localStorage.getItem(key))]));
    } catch {
      this.kept = false;
    }
  },

  // Of the browser's mark and the labels file's, the newer counts. The browser's is the newer if it
  // was made over the mark that the file still has.
  of(run) {
    const made = this.made.get(this.key(run));
    return made && (run.mark === null || made.over === run.mark) ? made.mark : run.mark;
  },

  set(run, mark) {
    const made = { mark, over: run.mark };
    this.made.set(this.key(run), made);
    try {
      localStorage.setItem(this.key(run), JSON.stringify(made));
    } catch {
      this.kept = false;
    }
  },

  // The labels that the audit was given stay as they were written, unless their mark was changed.
  file() {
    const labels = new Map(queue.labels);
    for (const run of queue.runs) {
      const mark = this.of(run);
      if (mark === run.mark && run.entry !== null) continue;
      const category = labels.get(run.entry)?.category;
      labels.delete(run.entry);
      if (mark) labels.set(run.id, { collusive: mark === "guilty", digest: run.digest, category });
    }
    return JSON.stringify(Object.fromEntries(labels), null, 1) + "\n";
  },
};
