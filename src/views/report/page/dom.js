// Defines the only code that creates elements. Strings always become text nodes.
// The page's scripts are joined into one module, in the order of `SCRIPT` in `report/mod.rs`.

/**
 * Shows control characters and changes of writing direction as escapes.
 * @param {string} text
 */
function harmless(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (found) => `\\u{${found.charCodeAt(0).toString(16)}}`);
}

/**
 * Creates an element with attributes and children.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Child} children
 */
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, harmless(value));
  fill(element, children);
  return element;
}

/**
 * Appends a child, or nested lists of children, to an element. Falsy children are skipped.
 * @param {Element} element
 * @param {Child} child
 */
function fill(element, child) {
  if (Array.isArray(child)) for (const each of child) fill(element, each);
  else if (child) element.append(typeof child === "string" ? harmless(child) : child);
}

/**
 * Replaces all that an element holds.
 * @param {Element} element
 * @param {...Child} children
 */
function refill(element, ...children) {
  element.replaceChildren();
  fill(element, children);
}

/** @param {...Child} children */
function faint(...children) {
  return el("span", { class: "faint" }, children);
}

/**
 * @param {Child} heading
 * @param {string | undefined} name The name by which a link can lead to this section.
 * @param {...Child} children
 */
function section(heading, name, ...children) {
  return el("section", {}, el("h2", name ? { id: `section-${name}`, tabindex: "-1" } : {}, heading), children);
}

/**
 * For each button that {@link paged} made, its list and the function that draws the list up to a length.
 * @type {WeakMap<Element, { body: HTMLElement, growTo: (length: number) => void }>}
 */
const pagedLists = new WeakMap();

/**
 * Fills `body` with the first `size` items, and returns a button that doubles the number of items shown.
 * @template Item
 * @param {HTMLElement} body
 * @param {Item[]} items
 * @param {number} size
 * @param {(item: Item) => HTMLElement} draw
 */
function paged(body, items, size, draw) {
  const button = el("button", { type: "button", class: "more" });
  /** @param {number} length */
  const growTo = (length) => {
    fill(body, items.slice(body.childElementCount, length).map(draw));
    const left = items.length - body.childElementCount;
    button.hidden = left === 0;
    button.textContent = `Show more (${left.toLocaleString("en")} left)`;
  };
  body.replaceChildren();
  growTo(size);
  button.addEventListener("click", () => {
    const shown = body.childElementCount;
    growTo(2 * shown);
    body.children[shown]?.querySelector("a")?.focus();
  });
  pagedLists.set(button, { body, growTo });
  return button;
}

/**
 * Returns a list with a line for each item, and the button that shows more lines.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} draw
 */
function lines(items, draw, size = 25) {
  const list = el("ul", { class: "lines" });
  return [list, paged(list, items, size, (item) => el("li", {}, draw(item)))];
}

/**
 * Returns a table with a row for each item, and the button that shows more rows. Each cell also carries the name of
 * its column, which a narrow screen shows in place of the table's head.
 * @template Item
 * @param {string[]} heads
 * @param {Item[]} items
 * @param {(item: Item) => Child[]} cells
 */
function table(heads, items, cells) {
  /** @type {(cell: Child, index: number) => HTMLElement} */
  const drawCell = (cell, index) =>
    index ? el("td", { "data-name": heads[index] ?? "" }, cell) : el("th", { scope: "row" }, cell);
  const body = el("tbody");
  const more = paged(body, items, 100, (item) => el("tr", {}, cells(item).map(drawCell)));
  const head = heads.map((name) => el("th", { scope: "col" }, name));
  return [el("table", { class: "list" }, el("thead", {}, el("tr", {}, head)), body), more];
}

/**
 * Returns a number with its noun, as in "1 file" or "2 files".
 * @param {number} number
 * @param {string} noun
 */
function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
