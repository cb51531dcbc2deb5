"use strict";

// Laying out more rows than this makes typing lag, so the rest wait to be asked for.
const MOST_ROWS = 1000;
// Browsers limit how often a page may write to its history.
const SAVE_AFTER_MS = 300;

const byId = (id) => document.getElementById(id);
const body = document.querySelector("#ops tbody");
const headings = [...document.querySelectorAll("#ops th")];
const links = [...document.querySelectorAll("a[href^='#']")];
const rows = [...body.rows].map((element) => ({
  element,
  groups: element.dataset.in.split(" "),
  text: [...element.cells].map((cell) => cell.title || cell.textContent).join(" ").toLowerCase(),
  keys: [...element.cells].map(({ dataset, textContent }) =>
    dataset.key ? Number(dataset.key) : textContent,
  ),
}));
const collator = new Intl.Collator("en", { numeric: true });

const NO_FILTERS = { search: "", device: "", onlyBlockers: false, picked: null, showsAll: false };
// All that the reader has chosen. Each entry of the browser's history holds a copy.
let view = { ...NO_FILTERS, column: null, order: null };

function matching() {
  const { device, onlyBlockers, picked, column, order } = view;
  const words = view.search.toLowerCase().split(/\s+/);
  const found = rows.filter(
    ({ element, groups, text }) =>
      (!device || element.dataset.device === device) &&
      (!onlyBlockers || element.classList.contains("blocking")) &&
      (!picked || groups.includes(picked.group)) &&
      words.every((word) => text.includes(word)),
  );
  const compare = (a, b) => (typeof a === "number" ? a - b : collator.compare(a, b));
  const sign = order === "ascending" ? 1 : -1;
  return order ? found.sort((a, b) => sign * compare(a.keys[column], b.keys[column])) : found;
}

function show() {
  const found = matching();
  const shown = view.showsAll ? found : found.slice(0, MOST_ROWS);
  body.replaceChildren();
  shown.forEach(({ element }) => body.append(element));
  const isCut = shown.length < found.length;
  const count = `${found.length} of ${rows.length} ops`;
  byId("count").value = isCut ? `${count}; the first ${MOST_ROWS} are shown` : count;
  byId("all").hidden = !isCut;
  byId("all").textContent = `Show all ${found.length}`;
  byId("picked").hidden = !view.picked;
  byId("picked").textContent = view.picked ? `Only ${view.picked.label} ✕` : "";
  if (byId("search").value !== view.search) byId("search").value = view.search;
  byId("device").value = view.device;
  byId("only-blockers").checked = view.onlyBlockers;
  headings.forEach((heading, column) => {
    if (column === view.column) heading.setAttribute("aria-sort", view.order);
    else heading.removeAttribute("aria-sort");
  });
  for (const link of links) {
    link.setAttribute("aria-current", Boolean(view.picked) && link.dataset.pick === view.picked.group);
  }
}

let saving;

// `link` is the position of the link by which the reader leaves, which Back gives the focus again.
function save(link = null) {
  clearTimeout(saving);
  history.replaceState({ view, top: scrollY, link }, "");
}

function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(save, SAVE_AFTER_MS);
}

function restore(state) {
  clearTimeout(saving);
  view = state?.view ?? view;
  show();
  body.hidden = false;
  if (!state) return;
  links[state.link]?.focus({ preventScroll: true });
  scrollTo(0, state.top);
}

function change(choices) {
  view = { ...view, ...choices };
  show();
  saveSoon();
}

function follow(link) {
  const { pick: group, label } = link.dataset;
  const hash = link.getAttribute("href");
  save(links.indexOf(link));
  history.pushState(null, "", hash);
  if (group) change({ ...NO_FILTERS, picked: { group, label } });
  const target = byId(hash.slice(1));
  target.focus({ preventScroll: true });
  target.scrollIntoView();
  save();
}

function sortBy(heading, column) {
  const [first, second] =
    heading.textContent === "Estimate" ? ["descending", "ascending"] : ["ascending", "descending"];
  change({ column, order: view.column === column && view.order === first ? second : first });
}

async function copy(button) {
  const text = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(text);
    button.textContent = "Selected";
  }
}

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => sortBy(heading, column));
});
for (const link of links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    follow(link);
  });
}
for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", () => copy(button));
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}
document.querySelector(".controls").addEventListener("input", () => {
  const [search, device] = [byId("search").value, byId("device").value];
  change({ search, device, onlyBlockers: byId("only-blockers").checked });
});
// Each of these two buttons hides itself, so it must hand the focus on.
byId("picked").addEventListener("click", () => {
  change({ picked: null });
  byId("search").focus({ preventScroll: true });
});
byId("all").addEventListener("click", () => {
  change({ showsAll: true });
  body.rows[MOST_ROWS].tabIndex = -1;
  body.rows[MOST_ROWS].focus();
});
addEventListener("scroll", saveSoon);
addEventListener("popstate", (event) => restore(event.state));
// The browser would restore the position before the table has its earlier height again.
history.scrollRestoration = "manual";
restore(history.state);
