// The report's behaviour: copy, filter, sort, and schema trees that are drawn when opened.

/** @typedef {[string, Record<string, string[]>]} Tree A root's name, and the rows of each place in it. */
/** @typedef {{operations: [(number | null)[], string[]][], trees: Tree[]}} Schemas */

const STATES = ["never reached", "kept, never broken", "broken, never kept", "covered", "violated by a reply"];

/** @type {Schemas | undefined} */
let schemas;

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

/** @param {HTMLInputElement} input */
function filter(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  const list = document.getElementById(input.dataset.filter ?? "");
  for (const row of list?.querySelectorAll("[data-row]") ?? []) {
    const text = (row.firstElementChild?.textContent ?? "").toLowerCase();
    row.toggleAttribute("hidden", !words.every((word) => text.includes(word)));
  }
  for (const group of list?.querySelectorAll(".group") ?? []) {
    group.toggleAttribute("hidden", !group.querySelector("[data-row]:not([hidden])"));
    if (input.value) group.setAttribute("open", "");
  }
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
  const [trees, gaps] = schemas.operations[Number(button.dataset.operation)];
  const cell = Object.assign(body.insertRow().insertCell(), { colSpan: body.rows[0].cells.length, className: "tree" });
  if (gaps.length) add(cell, "p", "note", `The next level needs: ${gaps.join("; ")}`);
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

document.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLInputElement) filter(target);
});
