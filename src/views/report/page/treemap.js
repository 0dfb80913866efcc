// Divides a bundle into its packages, and draws them as a treemap.

/**
 * Returns the total size of the modules in bytes. A module without a size counts as one byte.
 * @param {Module[]} modules
 */
function weightOf(modules) {
  return modules.reduce((sum, module) => sum + Math.max(module.bytes ?? 1, 1), 0);
}

/** @param {number} bytes */
function sizeText(bytes) {
  return bytes < 1000 ? `${bytes} B` : `${Math.round(bytes / 1000).toLocaleString("en")} kB`;
}

/**
 * Returns the total size of the modules as text, or the empty string if it is not known.
 * @param {Module[]} modules
 */
function sizeOf(modules) {
  return modules[0]?.bytes === undefined ? "" : sizeText(weightOf(modules));
}

/**
 * @typedef {object} Part The share of one package in a bundle.
 * @property {string} name
 * @property {Row | undefined} row
 * @property {Module[]} modules
 * @property {number} weight
 * @property {string} size
 * @property {string[] | undefined} capabilities They are undefined if the package's code is not known.
 */

/**
 * Divides a bundle among its packages, the largest first: by the modules of its map, or else by the code that was
 * recognised. Without either, every package has the same weight.
 * @param {Bundle} bundle
 * @returns {Part[]}
 */
function partsOf(bundle) {
  // A module that is known by a package's name alone is grouped by that name.
  const groups = groupBy(bundle.modules, (module) => module.package ?? module.from ?? "its own code");
  for (const index of bundle.holds) {
    if (!groups.has(index)) groups.set(index, []);
  }
  const recognised = new Map(bundle.modules.length ? [] : bundle.recognised?.map((code) => [code.package, code]));
  const parts = [...groups].map(([key, modules]) => {
    const row = typeof key === "number" ? rowAt(key) : undefined;
    const code = typeof key === "number" ? recognised.get(key) : undefined;
    const name = row ? title(row.package) : String(key);
    if (code)
      return { name, row, modules, weight: code.bytes, size: sizeText(code.bytes), capabilities: code.capabilities };
    const capabilities = modules.length ? modules.flatMap((module) => module.capabilities) : undefined;
    const weight = bundle.modules.length || recognised.size ? weightOf(modules) : 1;
    return { name, row, modules, weight, size: sizeOf(modules), capabilities };
  });
  const rest = (bundle.bytes ?? 0) - parts.reduce((sum, part) => sum + part.weight, 0);
  if (recognised.size && rest > 0) {
    const name = "its own or unknown code";
    parts.push({ name, row: undefined, modules: [], weight: rest, size: sizeText(rest), capabilities: undefined });
  }
  return parts.sort((a, b) => b.weight - a.weight);
}

/**
 * Lays out a treemap. It splits the items into two halves of about equal weight, gives each half its share of the
 * box's longer side, and repeats that in both parts.
 * @template {{ weight: number }} Item
 * @param {Item[]} items The heaviest first.
 * @param {Box} box
 * @param {number} aspect How much wider than high the whole picture is.
 * @returns {[Item, Box][]}
 */
function tile(items, box, aspect) {
  if (items.length < 2) return items.map((item) => [item, box]);
  const total = items.reduce((sum, item) => sum + item.weight, 0);
  let [cut, first] = [0, 0];
  while (cut < items.length - 1 && (cut === 0 || first + (items[cut]?.weight ?? 0) / 2 < total / 2))
    first += items[cut++]?.weight ?? 0;
  const [start, side] =
    box.width * aspect > box.height ? /** @type {const} */ (["x", "width"]) : /** @type {const} */ (["y", "height"]);
  const length = (box[side] * first) / total;
  return [
    ...tile(items.slice(0, cut), { ...box, [side]: length }, aspect),
    ...tile(items.slice(cut), { ...box, [start]: box[start] + length, [side]: box[side] - length }, aspect),
  ];
}

/**
 * Places an element at a box within its parent, and returns the element.
 * @param {HTMLElement} element
 * @param {Box} box
 */
function positioned(element, { x, y, width, height }) {
  Object.assign(element.style, { left: `${x}%`, top: `${y}%`, width: `${width}%`, height: `${height}%` });
  return element;
}

/**
 * Draws a box for each package, and within it a tile for each module.
 * @param {Part[]} parts
 */
function treemap(parts) {
  const [whole, aspect] = [{ x: 0, y: 0, width: 100, height: 100 }, 2.4];
  const boxes = tile(
    parts.filter((part) => part.weight > 0),
    whole,
    aspect,
  ).map(([part, box], index) => {
    const modules = part.modules
      .map((module) => ({ ...module, weight: weightOf([module]) }))
      .sort((a, b) => b.weight - a.weight);
    const area = (box.width * box.height) / 1e4;
    const tiles = tile(modules, whole, (aspect * box.width) / box.height)
      // A tile of a few pixels cannot be seen, so it is left out unless its module has a capability.
      .filter(([module, inner]) => module.capabilities.length || area * inner.width * inner.height > 0.2)
      .map(([module, inner]) => {
        const hint = [relative(module.path), sizeOf([module]), ...module.capabilities].filter(Boolean).join(", ");
        const label = area * inner.width * inner.height > 40 && module.path.split("/").at(-1);
        return positioned(
          el("div", { class: module.capabilities.length ? "tile able" : "tile", title: hint }, label),
          inner,
        );
      });
    const hint = `${part.name} ${part.size}`;
    return positioned(
      el(
        "div",
        { class: `part hue-${index % 8}`, title: hint },
        el("b", {}, hint),
        el("div", { class: "tiles" }, tiles),
      ),
      box,
    );
  });
  return el(
    "div",
    { class: "treemap", role: "img", "aria-label": "What the bundle holds; the table below has the same" },
    boxes,
  );
}
