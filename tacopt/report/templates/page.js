"use strict";

// Laying out more rows than this makes typing lag, so the rest wait to be asked for.
const MOST_ROWS = 1000;

const byId = (id) => document.getElementById(id);
const body = document.querySelector("#ops tbody");
const headings = [...document.querySelectorAll("#ops th")];
const rows = [...body.rows].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
  keys: [...element.cells].map(({ dataset, textContent }) =>
    dataset.key ? Number(dataset.key) : textContent,
  ),
}));
let sorted = rows;
// The `data-` of the box or blocker that was clicked.
let picked = null;

function show(limit = MOST_ROWS) {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const device = byId("device").value;
  const onlyBlockers = byId("only-blockers").checked;
  const matching = sorted.filter(
    ({ element: { dataset }, text }) =>
      (!device || dataset.device === device) &&
      (!onlyBlockers || dataset.blocker) &&
      (!picked || dataset[picked.pick] === picked.value) &&
      words.every((word) => text.includes(word)),
  );
  body.replaceChildren();
  matching.slice(0, limit).forEach(({ element }) => body.append(element));
  const isCut = matching.length > limit;
  const count = `${matching.length} of ${rows.length} ops`;
  byId("count").value = isCut ? `${count}; the first ${limit} are shown` : count;
  byId("all").hidden = !isCut;
  byId("picked").hidden = !picked;
  byId("picked").textContent = picked ? `Only ${picked.label} ✕` : "";
}

function sortBy(heading, column) {
  const [first, second] =
    heading.textContent === "Estimate" ? ["descending", "ascending"] : ["ascending", "descending"];
  const order = heading.getAttribute("aria-sort") === first ? second : first;
  headings.forEach((each) => each.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", order);
  const collator = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
  const sign = order === "ascending" ? 1 : -1;
  sorted = [...rows].sort((a, b) => sign * compare(a.keys[column], b.keys[column]));
  show();
}

function pick(choice) {
  picked = choice;
  byId("search").value = byId("device").value = "";
  byId("only-blockers").checked = false;
  show();
}

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => sortBy(heading, column));
});
for (const link of document.querySelectorAll("[data-pick]")) {
  link.addEventListener("click", () => pick(link.dataset));
}
document.querySelector(".controls").addEventListener("input", () => show());
byId("picked").addEventListener("click", () => pick(null));
byId("all").addEventListener("click", () => show(Infinity));
show();
body.hidden = false;
