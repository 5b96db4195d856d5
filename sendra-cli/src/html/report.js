// The report's behaviour: copy, filter, sort, links into closed lists, and schema trees that are drawn when opened.

/** @typedef {[string, Record<string, string[]>]} Tree A root's name, and the rows of each place in it. */
/** @typedef {{operations: [(number | null)[], string][], trees: Tree[]}} Schemas */

const STATES = ["never tried", "kept, never broken", "broken, never kept", "covered", "violated by a reply"];

/** @type {Schemas | undefined} */
let schemas;

const bars = [...document.querySelectorAll(".filters")].filter((bar) => bar instanceof HTMLElement);

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {string} className
 * @param {string} [text]
 * @returns {HTMLElement}
 */
function add(parent, tag, className, text = "") {
  const element = Object.assign(document.createElement(tag), { className, textContent: text });
  parent.append(element);
  return element;
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.closest("figure")?.querySelector("pre");
  if (!text) return;
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(text);
    button.textContent = "Selected";
  }
  setTimeout(() => {
    button.textContent = "Copy";
  }, 1500);
}

/**
 * @param {Element} bar
 * @returns {(HTMLInputElement | HTMLSelectElement)[]}
 */
function controlsOf(bar) {
  return [...bar.querySelectorAll("input"), ...bar.querySelectorAll("select")];
}

/**
 * @param {HTMLElement} row
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @returns {boolean}
 */
function passes(row, control) {
  if (control instanceof HTMLSelectElement) return (row.dataset[control.name] ?? "").split(",").includes(control.value);
  const lines = [row.firstElementChild, row.closest(".group")?.firstElementChild].map((line) => line?.textContent);
  const text = [...lines, row.dataset.row].join(" ").toLowerCase();
  const words = control.value.toLowerCase().split(/\s+/);
  return words.every((word) => text.includes(word));
}

/** @param {HTMLElement} bar */
function filter(bar) {
  const active = controlsOf(bar).filter((control) => control.value);
  const list = document.getElementById(bar.dataset.list ?? "");
  const rows = [...(list?.querySelectorAll("[data-row]") ?? [])].filter((row) => row instanceof HTMLElement);
  for (const row of rows) row.hidden = !active.every((control) => passes(row, control));
  for (const group of list?.querySelectorAll(".group") ?? []) {
    const shown = group.querySelectorAll("[data-row]:not([hidden])").length;
    const count = group.querySelector("[data-count]");
    const all = count?.getAttribute("data-count");
    if (count) count.textContent = active.length ? `${shown} of ${all}` : `${all}`;
    group.toggleAttribute("hidden", shown === 0);
    if (active.length) group.setAttribute("open", "");
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const sentence = shown ? `${shown} of ${rows.length} ${bar.dataset.noun} match.` : `No ${bar.dataset.noun} match.`;
  const output = bar.querySelector("output");
  if (output) output.textContent = active.length ? sentence : "";
}

/** @param {HTMLElement} bar */
function filterAndRemember(bar) {
  filter(bar);
  const url = new URL(location.href);
  for (const { name, value } of controlsOf(bar)) {
    if (value) url.searchParams.set(`${bar.dataset.noun}.${name}`, value);
    else url.searchParams.delete(`${bar.dataset.noun}.${name}`);
  }
  history.replaceState(null, "", url);
}

/** Opens the lists around what a link points to, and lifts a filter that hides it. */
function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  for (const bar of bars) {
    if (!target?.closest(`#${bar.dataset.list} [hidden]`)) continue;
    for (const control of controlsOf(bar)) control.value = "";
    filterAndRemember(bar);
  }
  for (let list = target?.closest("details"); list; list = list.parentElement?.closest("details")) list.open = true;
  target?.scrollIntoView();
}

/** @param {HTMLTableCellElement} heading */
function sort(heading) {
  const table = heading.closest("table");
  if (!table) return;
  const isNumber = heading.classList.contains("number");
  const rising = heading.ariaSort ? heading.ariaSort === "descending" : !isNumber;
  for (const other of table.querySelectorAll("th")) other.ariaSort = null;
  heading.ariaSort = rising ? "ascending" : "descending";
  const keyed = [...table.tBodies].map((body) => {
    const text = body.rows[0].cells[heading.cellIndex].textContent ?? "";
    return { body, text, number: Number(text.replace(/[^\d.]/g, "")) };
  });
  keyed.sort((a, b) => (isNumber ? a.number - b.number : a.text.localeCompare(b.text)) * (rising ? 1 : -1));
  table.append(...keyed.map(({ body }) => body));
}

/**
 * @param {HTMLElement} parent
 * @param {Tree} tree
 */
function drawTree(parent, [root, places]) {
  for (const [place, rows] of Object.entries(places)) {
    const steps = place.match(/\.[^.[]*|\[\]/g) ?? [];
    const line = add(parent, "div", "place");
    line.style.paddingLeft = `${steps.length * 1.2}em`;
    add(line, steps.length ? "code" : "strong", "", steps.at(-1) ?? root);
    for (const row of rows) {
      // Each value of an enum gets a line of its own.
      const holder = row.startsWith("value ", 1) ? add(parent, "div", "place") : line;
      if (holder !== line) holder.style.paddingLeft = `${(steps.length + 1) * 1.2}em`;
      add(holder, "span", `chip s${row[0]}`, row.slice(1)).title = STATES[Number(row[0])];
    }
  }
}

/** @param {HTMLElement} button */
function expand(button) {
  const body = button.closest("tbody");
  if (!body) return;
  const opening = button.ariaExpanded !== "true";
  button.ariaExpanded = String(opening);
  if (!opening) return body.deleteRow(1);
  schemas ??= /** @type {Schemas} */ (JSON.parse(document.getElementById("schemas")?.textContent ?? ""));
  const [trees, steps] = schemas.operations[Number(button.dataset.operation)];
  const cell = Object.assign(body.insertRow().insertCell(), { colSpan: body.rows[0].cells.length, className: "tree" });
  if (steps) add(cell, "p", "", `Next: ${steps}.`);
  for (const index of trees) {
    if (index === null) add(cell, "p", "note", "One schema is left out to keep this page small. The JSON report has it.");
    else drawTree(cell, schemas.trees[index]);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  const heading = button?.closest("th");
  if (heading) sort(heading);
  else if (button?.matches(".copy")) copy(button);
  else if (button?.matches(".expand")) expand(button);
});

for (const bar of bars) {
  const remembered = new URLSearchParams(location.search);
  for (const control of controlsOf(bar)) control.value = remembered.get(`${bar.dataset.noun}.${control.name}`) ?? "";
  bar.addEventListener("input", () => filterAndRemember(bar));
  filter(bar);
}

addEventListener("hashchange", reveal);
// After a reload, a filter that hides the target is the later wish.
if (!document.getElementById(location.hash.slice(1))?.closest("[hidden]")) reveal();
