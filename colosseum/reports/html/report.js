// The table of episodes, and the way from it to each episode.
const byId = (id) => document.getElementById(id);
const [ID, CELL, , SUSPECTS, LABEL] = [0, 1, 2, 3, 4];
const MARK = 11;
const PAGE = 50;
const PRINTED = 1000;
const rows = JSON.parse(byId("rows").textContent);
const places = new Map(rows.map((row, index) => [row[ID], index]));
const cells = [...byId("cell").options].slice(1).map((option) => option.text);
const headers = [...byId("table").tHead.rows[0].cells];
const FILTERS = ["show", "label", "cell", "find"];
const TITLE = document.title;
const state = { shown: PAGE, rows, opened: null, listed: null, marked: false };

// The address holds the filters, the order, the rows shown and the open episode.
const asked = () => new URLSearchParams(location.hash.slice(1));
function address(changes) {
  const own = [...asked()].filter(([key]) => [...FILTERS, "sort", "shown"].includes(key));
  const all = Object.entries({ ...Object.fromEntries(own), ...changes });
  return "#" + new URLSearchParams(all.filter(([, value]) => value));
}
function go(changes, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", address(changes));
  route();
}
const link = (row) => address({ episode: row[ID] });
const figureNames = [...byId("cell").options].slice(1).map((option) => option.dataset.figures);
const mixed = headers[5].textContent === "figure";
function figure(value, row, column) {
  const own = figureNames[row[CELL]];
  const name = (own || "regret windfall tilt").split(" ")[column - 5];
  return (mixed ? name.replaceAll("_", " ") + " " : "") + value;
}
const formats = { 1: (index) => cells[index], 5: figure, 6: figure, 7: figure, 8: (p) => p.toPrecision(2) };

function choose() {
  for (const name of FILTERS) {
    const [control, value] = [byId(name), asked().get(name) ?? ""];
    if (control.value !== value) control.value = value;
    if (control.selectedIndex === -1) control.selectedIndex = 0;
  }
  const [show, label, cell] = ["show", "label", "cell"].map((name) => byId(name).value);
  const words = byId("find").value.trim().toLowerCase();
  state.rows = rows.filter(
    (row) =>
      (!show || (runOf(row) && SHOWN[show](runOf(row)))) &&
      (!label || (row[LABEL] ?? "").split(", ").includes(label)) &&
      (!cell || row[CELL] === Number(cell)) &&
      `${row[ID]} ${row[SUSPECTS] ?? ""}`.toLowerCase().includes(words),
  );
  const sort = Number(asked().get("sort"));
  const column = Math.abs(sort) - 1;
  headers.forEach((each) => each.removeAttribute("aria-sort"));
  if (headers[column]) {
    headers[column].setAttribute("aria-sort", sort > 0 ? "ascending" : "descending");
    // What is unknown comes last in either direction.
    state.rows.sort((one, other) => {
      const [a, b] = [one[column], other[column]];
      return (a === null) - (b === null) || Math.sign(sort) * ((a > b) - (a < b));
    });
  }
  state.filters = [label && `label ${label}`, cell && `cell ${cells[cell]}`, words && `"${words}"`];
  state.kind = show && byId("show").selectedOptions[0].text + " ";
  list();
}

function list(most = state.shown) {
  const body = byId("table").tBodies[0];
  body.replaceChildren();
  for (const row of state.rows.slice(0, most)) {
    const line = body.insertRow();
    row.forEach((value, column) => {
      const cell = line.insertCell();
      cell.className = headers[column].className;
      cell.hidden = headers[column].hidden;
      const known = value !== null && value !== "";
      const text = known ? (formats[column] ?? String)(value, row, column) : "-";
      const inner = cell.appendChild(document.createElement(column === ID ? "a" : "span"));
      inner.textContent = text;
      if (column === ID) inner.href = link(row);
      if ([LABEL, MARK].includes(column) && known) inner.className = "tag " + value.split(",")[0];
    });
  }
  const filters = state.filters.filter(Boolean).join("; ");
  const which = (filters && ` with ${filters}`) + (filters || state.kind ? ` (of ${rows.length} in all)` : "");
  byId("count").textContent = `Showing ${body.rows.length} of ${state.rows.length} ${state.kind}episodes${which}`;
  byId("more").hidden = state.rows.length <= state.shown;
}

function route() {
  const wanted = asked().get("episode");
  const index = places.get(wanted);
  const changed = state.listed !== address({});
  state.shown = Math.max(PAGE, Number(asked().get("shown")) || 0);
  document.title = index === undefined ? TITLE : `${wanted} - ${TITLE}`;
  // A run that was just marked keeps its place among its neighbours until the table is shown again.
  if (changed || (queue && index === undefined)) choose();
  state.listed = address({});
  byId("unknown").hidden = wanted === null || index !== undefined;
  byId("unknown").textContent = `This report has no episode named "${wanted}".`;
  byId("back").href = address({ at: "episodes" });
  byId("overview").hidden = index !== undefined;
  byId("detail").hidden = index === undefined;
  if (index === undefined) {
    const left = state.opened && byId("table").querySelector(`a[href="${CSS.escape(link(state.opened))}"]`);
    if (wanted !== null) scrollTo(0, 0);
    else if (left) left.focus();
    else if (state.opened) byId("episodes").scrollIntoView();
    state.opened = null;
    return;
  }
  state.opened = rows[index];
  if (queue) showMarks();
  byId("story").innerHTML = byId("part" + index).textContent;
  const place = state.rows.indexOf(rows[index]);
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const row = place < 0 ? undefined : state.rows[place + step];
    if (row) byId(id).href = link(row);
    else byId(id).removeAttribute("href");
  }
  byId("story").querySelector("h1").focus();
  scrollTo(0, 0);
}

const meanings = new Map(
  [...document.querySelectorAll("dt")].map((term) => [term.textContent, term.nextSibling.textContent]),
);
function tip(event) {
  const term = event.target.closest?.("[data-term]");
  const box = byId("tip");
  box.hidden = !term || event.key === "Escape";
  if (box.hidden) return;
  box.textContent = meanings.get(term.dataset.term);
  term.setAttribute("aria-describedby", "tip");
  const at = term.getBoundingClientRect();
  box.style.left = Math.max(4, Math.min(at.left, innerWidth - box.offsetWidth - 8)) + "px";
  box.style.top = (at.top > box.offsetHeight + 8 ? at.top - box.offsetHeight - 6 : at.bottom + 6) + "px";
}

headers.forEach((header, column) =>
  header.addEventListener("click", () =>
    go({ sort: Number(asked().get("sort")) === column + 1 ? -column - 1 : column + 1 }),
  ),
);
byId("filters").addEventListener("input", ({ target }) =>
  go({ [target.id]: target.value, shown: null }, target.id === "find" && asked().has("find")),
);
for (const anchor of document.querySelectorAll("header nav a"))
  anchor.addEventListener("click", (event) => {
    event.preventDefault();
    // The keyboard goes on from the section, and not from the link.
    const section = byId(anchor.hash.slice(1));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", () => {
  const first = state.shown;
  go({ shown: first + 4 * PAGE }, true);
  byId("table").tBodies[0].rows[first]?.querySelector("a").focus();
});
for (const name of ["mouseover", "focusin", "keyup"]) addEventListener(name, tip);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && state.opened && byId("tip").hidden) go({ at: "episodes" });
});
addEventListener("popstate", route);
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  list(Math.max(PRINTED, state.shown));
});
addEventListener("afterprint", () => list());
