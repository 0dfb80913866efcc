// Loads the report's data, and defines the only code that creates elements. Strings always become text nodes.
// The page's scripts are joined into one module, in the order of `SCRIPT` in `report/mod.rs`.

/** @type {ScanReport} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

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
 * Fills `body` with the first `size` items, and returns a button that adds as many again.
 * @template Item
 * @param {HTMLElement} body
 * @param {Item[]} items
 * @param {number} size
 * @param {(item: Item) => HTMLElement} draw
 */
function paged(body, items, size, draw) {
  const button = el("button", { type: "button", class: "more" });
  const grow = () => {
    const added = items.slice(body.childElementCount, body.childElementCount + size).map(draw);
    fill(body, added);
    button.hidden = body.childElementCount >= items.length;
    button.textContent = `Show more (${items.length - body.childElementCount} left)`;
    return added[0];
  };
  body.replaceChildren();
  grow();
  button.addEventListener("click", () => grow()?.querySelector("a")?.focus());
  return button;
}

/**
 * Returns a number with its noun, as in "1 file" or "2 files".
 * @param {number} number
 * @param {string} noun
 */
function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} path */
function relative(path) {
  return path === "/" ? "." : path.replace(/^\//, "");
}

/** @param {PackageRef} id */
function title(id) {
  return id.name === "/" ? "(root)" : id.version ? `${id.name}@${id.version}` : id.name;
}

const rowOfPath = new Map(report.packages.map((row, index) => [row.package.path, index]));

/**
 * Returns a link to the page of the package in this row, or `undefined` if there is no such row.
 * @param {number | undefined} index
 */
function packageLink(index) {
  const row = index === undefined ? undefined : report.packages[index];
  return row && el("a", { href: `#package/${index}` }, title(row.package));
}

/**
 * Returns the badges that show a package's scope and origin.
 * @param {PackageRef} id
 */
function tags(id) {
  const origin = { project: "project", installed: "", bundled: "bundled", locked: "not installed", loose: "" }[
    id.origin
  ];
  const scope = id.scope === "unknown" ? "scope unknown" : id.scope;
  return [el("span", { class: `tag ${id.scope}` }, scope), origin && el("span", { class: "tag" }, origin)];
}
