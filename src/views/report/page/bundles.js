// The list of bundles, and the page of one bundle with a treemap of what it holds.

const numberOfBundle = new Map(report.bundles.map((bundle, index) => [bundle, index]));

/**
 * Returns the total size of the modules in bytes. A module without a size counts as one byte.
 * @param {Module[]} modules
 */
function weightOf(modules) {
  return modules.reduce((sum, module) => sum + Math.max(module.bytes ?? 1, 1), 0);
}

/**
 * Returns the total size of the modules as text, or the empty string if it is not known.
 * @param {Module[]} modules
 */
function sizeOf(modules) {
  const bytes = weightOf(modules);
  return modules[0]?.bytes === undefined
    ? ""
    : bytes < 1000
      ? `${bytes} B`
      : `${Math.round(bytes / 1000).toLocaleString("en")} kB`;
}

/**
 * Groups a bundle's modules by package, the largest first. Without a source map, every package has the same weight.
 * @param {Bundle} bundle
 */
function partsOf(bundle) {
  /** @type {Map<string, { name: string, row?: number, modules: Module[] }>} */
  const parts = new Map();
  for (const row of bundle.holds) {
    const name = report.packages[row]?.package.name ?? "";
    parts.set(name, { name, row, modules: [] });
  }
  for (const module of bundle.modules) {
    const part = parts.get(module.from ?? "") ?? { name: module.from ?? "its own code", modules: [] };
    parts.set(module.from ?? "", part);
    part.modules.push(module);
  }
  const weighed = [...parts.values()].map((part) => ({
    ...part,
    weight: bundle.modules.length ? weightOf(part.modules) : 1,
  }));
  return weighed.sort((a, b) => b.weight - a.weight);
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
 * @param {ReturnType<typeof partsOf>} parts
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
    const hint = `${part.name} ${sizeOf(part.modules)}`;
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

/**
 * Returns a table with a row for each item, and the button that shows more rows.
 * @template Item
 * @param {string[]} heads
 * @param {Item[]} items
 * @param {(item: Item) => Child[]} cells
 */
function table(heads, items, cells) {
  const body = el("tbody");
  const more = paged(body, items, 100, (item) =>
    el(
      "tr",
      {},
      cells(item).map((cell, index) => (index ? el("td", {}, cell) : el("th", { scope: "row" }, cell))),
    ),
  );
  return [
    el(
      "table",
      { class: "list" },
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          heads.map((head) => el("th", { scope: "col" }, head)),
        ),
      ),
      body,
    ),
    more,
  ];
}

/** @param {Bundle[]} bundles */
function bundleTable(bundles) {
  const sorted = [...bundles].sort((a, b) => b.holds.length - a.holds.length || b.modules.length - a.modules.length);
  return table(["File", "Bundler", "Source map", "Packages", "Modules", "Holds"], sorted, (bundle) => {
    const bar = partsOf(bundle)
      .slice(0, 40)
      .map((part, index) => {
        const piece = el("span", { class: `hue-${index % 8}`, title: part.name });
        piece.style.flexGrow = String(part.weight);
        return piece;
      });
    const link = el("a", { href: `#bundle/${numberOfBundle.get(bundle)}` }, relative(bundle.path));
    return [
      link,
      bundle.bundler,
      bundle.mapStatus,
      String(bundle.holds.length),
      String(bundle.modules.length),
      el("div", { class: "bar" }, bar),
    ];
  });
}

function bundlesPage() {
  const [search, list] = [
    el("input", {
      type: "search",
      "aria-label": "Search",
      placeholder: "Search bundles and the packages in them  ( / )",
    }),
    el("div"),
  ];
  const draw = () => {
    const word = search.value.trim().toLowerCase();
    const found = report.bundles.filter(
      (bundle) =>
        bundle.path.toLowerCase().includes(word) || bundle.holds.some((row) => entries[row]?.name.includes(word)),
    );
    list.replaceChildren();
    fill(list, [el("p", { role: "status", class: "faint" }, count(found.length, "bundle")), bundleTable(found)]);
  };
  search.addEventListener("input", draw);
  draw();
  return [el("h1", { class: "unseen" }, "Bundles"), el("div", { class: "controls", role: "search" }, search), list];
}

/** @param {Bundle} bundle */
function bundlePage(bundle) {
  const parts = partsOf(bundle);
  const capable = bundle.modules.filter((module) => module.capabilities.length);
  const legend = bundle.modules.length
    ? "An area is the size of a source in the map. A striped one has a capability."
    : parts.length
      ? "No source map gives sizes, so each package that was recognised has the same area."
      : "No source map or other clue tells what it holds. Its capabilities count for the package that ships it.";
  return [
    el("h1", {}, relative(bundle.path), bundle.bundler && el("span", { class: "tag" }, bundle.bundler)),
    el(
      "p",
      {},
      bundle.owner !== undefined && ["Shipped by ", packageLink(bundle.owner), ". "],
      el("span", { class: "faint" }, legend),
    ),
    parts.length > 0 && [
      treemap(parts),
      table(["Package", "Modules", "Size", "Capabilities"], parts, ({ name, row, modules }) => [
        packageLink(row) ?? name,
        modules.length > 0 && String(modules.length),
        sizeOf(modules),
        [...new Set(modules.flatMap((module) => module.capabilities))].join(", "),
      ]),
    ],
    capable.length > 0 &&
      section(
        "Modules with a capability",
        undefined,
        table(["Module", "Capabilities"], capable, (module) => [place(module), module.capabilities.join(", ")]),
      ),
  ];
}
