// The first page: a matrix of packages and capabilities, with a search box and filters.

const columns = [...report.capabilities, { name: UNREAD, phrase: "hide more in code that was not read" }];

const SCOPES = { "": "all", production: "production", dev: "development only" };
const ORIGINS = {
  "": "anywhere",
  installed: "installed",
  bundled: "in a bundle",
  locked: "only locked",
  absent: "only declared",
  project: "project",
};

const REACHES = { "": "any", called: "called", possible: "called or possible" };

/**
 * Returns whether a cell passes the filter on reach. What has no state, such as an install script, always does.
 * @param {Cell} cell
 * @param {string} wanted
 */
function hasReach({ reach }, wanted) {
  return !wanted || !reach || reach === "called" || (wanted === "possible" && !isOutOfReach(reach));
}

/** Each package with its cells by column, and its sort weight. */
const entries = rows.map((row) => {
  /** @type {Map<string, Cell>} */
  const cells = new Map();
  for (const { capability, evidence, onlyInTests } of row.capabilities) {
    cells.set(capability, { findings: evidence.length, onlyInTests, reach: evidence[0]?.reach });
  }
  if (row.diagnostics.length || isUnread(row)) cells.set(UNREAD, { findings: row.diagnostics.length });
  // The columns run from the strongest capability to the weakest, so this sorts the strongest packages first. What a
  // package does only in its tests does not count.
  // Where reach is known, what is called outweighs what is possible, and that outweighs the rest.
  let weight = 0;
  for (const wanted of report.reach ? ["called", "possible", ""] : [""]) {
    for (const { name } of report.capabilities) {
      const cell = cells.get(name);
      weight = weight * 2 + Number(cell !== undefined && !cell.onlyInTests && hasReach(cell, wanted));
    }
  }
  return { row, cells, weight };
});

/**
 * Reads the filters from a fragment's query. Values that no control offers are dropped.
 * @param {URLSearchParams} query
 * @returns {Filter}
 */
function readFilter(query) {
  /** @type {(name: string, choices: object) => string} */
  const chosen = (name, choices) => Object.keys(choices).find((value) => value === query.get(name)) ?? "";
  const named = query.get("can")?.split(" ") ?? [];
  return {
    scope: chosen("scope", SCOPES),
    origin: chosen("found", ORIGINS),
    reach: report.reach ? chosen("reach", REACHES) : "",
    showsAll: query.has("all"),
    hidesTests: query.has("no-tests"),
    columns: new Set(columns.map(({ name }) => name).filter((name) => named.includes(name))),
  };
}

/** @param {Filter} filter */
function writeFilter(filter) {
  keepFilters("packages", {
    q: search.text,
    can: [...filter.columns].join(" "),
    scope: filter.scope,
    found: filter.origin,
    reach: filter.reach,
    all: filter.showsAll ? "1" : "",
    "no-tests": filter.hidesTests ? "1" : "",
  });
}

/**
 * Returns how well the search fits a package's name: 2 if it is the name, 1 if a term is part of the name, else 0.
 * @param {Row} row
 */
function nameScore(row) {
  if (!search.terms.length) return 0;
  if (row.package.name.toLowerCase() === search.text.trim().toLowerCase()) return 2;
  return Number(search.terms.some((term) => term.test(indexOfRow(row).name)));
}

/**
 * Returns the entries that pass the filters. Matches in the name come first, then production, then the strongest.
 * @param {Filter} filter
 */
function filtered(filter) {
  const isSearch = search.terms.length > 0;
  const found = [];
  for (const { row, cells: all, weight } of entries) {
    const isShown = (/** @type {Cell} */ cell) =>
      !(filter.hidesTests && cell.onlyInTests) && hasReach(cell, filter.reach);
    const cells = new Map([...all].filter(([, cell]) => isShown(cell)));
    const isDev = row.package.scope === "dev";
    const passes =
      // A search looks at every package, so that one without a capability is still found.
      (filter.showsAll || cells.size > 0 || isSearch || filter.origin !== "") &&
      (!filter.scope || (filter.scope === "dev") === isDev) &&
      (!filter.origin || filter.origin === row.package.origin) &&
      [...filter.columns].every((name) => cells.has(name)) &&
      (!isSearch || isFound(indexOfRow(row)));
    if (passes) found.push({ row, cells, weight, isDev, score: nameScore(row) });
  }
  return found.sort((a, b) => b.score - a.score || Number(a.isDev) - Number(b.isDev) || b.weight - a.weight);
}

/**
 * @param {Row} row
 * @param {string} name The name of the column.
 * @param {Cell} cell
 */
function matrixCell(row, name, { findings, onlyInTests, reach }) {
  let look = STRONG.has(name) ? "strong" : "mild";
  if (name === UNREAD) look = "unread";
  if (onlyInTests) look = "in-tests";
  if (reach) look += ` ${reach}`;
  const amount = findings ? count(findings, "finding") : "all of its code";
  const attributes = {
    href: packageAddress(row, { q: search.text, at: name }),
    tabindex: "-1",
    title: `${name}: ${amount}${reach ? `, ${reach}` : ""}${onlyInTests ? `, ${ONLY_IN_TESTS}` : ""}`,
    class: `cell ${look}`,
    "data-name": name.replace("-", " "),
  };
  return el("a", attributes, findings ? String(findings) : "all", reach === "possible" && "?", onlyInTests && "*");
}

/** @param {{ row: Row, cells: Map<string, Cell> }} entry */
function matrixRow({ row, cells }) {
  const host = row.package.origin === "bundled" && rowAt(row.installer?.row);
  const note = copyNote(row) || (host && faint(` in ${host.package.name}`));
  const idle = row.reach === "not-loaded" && reachTag(row.reach);
  const match = bestMatch(() => indexOfRow(row));
  const head = el("th", { scope: "row" }, packageLink(row, search.text), tags(row.package), idle, note, match);
  const drawn = columns.map(({ name }) => {
    const cell = cells.get(name);
    return el("td", {}, cell && matrixCell(row, name, cell));
  });
  return el("tr", {}, head, drawn);
}

/**
 * Returns a labelled drop-down list that sets one key of the filter.
 * @param {Filter} filter
 * @param {"scope" | "origin" | "reach"} key
 * @param {string} label
 * @param {Record<string, string>} choices
 */
function choice(filter, key, label, choices) {
  const options = Object.entries(choices).map(([value, words]) => el("option", { value }, words));
  const select = el("select", {}, options);
  select.value = filter[key];
  select.addEventListener("input", () => {
    filter[key] = select.value;
  });
  return el("label", {}, `${label} `, select);
}

/**
 * Returns a labelled checkbox that sets one key of the filter.
 * @param {Filter} filter
 * @param {"showsAll" | "hidesTests"} key
 * @param {string} label
 */
function checkbox(filter, key, label) {
  const input = el("input", { type: "checkbox" });
  input.checked = filter[key];
  input.addEventListener("input", () => {
    filter[key] = input.checked;
  });
  return el("label", {}, input, ` ${label}`);
}

/** @param {URLSearchParams} query */
function matrixPage(query) {
  const filter = readFilter(query);
  const [body, status, foot] = [el("tbody"), el("p", { role: "status", class: "faint" }), el("div")];
  const heads = columns.map(({ name, phrase }) => {
    const total = el("span", { class: "total" });
    const button = el("button", { type: "button", title: `can ${phrase}` }, name.replace("-", " "), total);
    button.addEventListener("click", () => {
      if (!filter.columns.delete(name)) filter.columns.add(name);
      draw();
    });
    return { name, button, total };
  });
  const draw = () => {
    writeFilter(filter);
    const found = filtered(filter);
    const hasStar = found.some(({ cells }) => [...cells.values()].some((cell) => cell.onlyInTests));
    refill(
      status,
      `${found.length.toLocaleString("en")} of ${count(entries.length, "package")}. `,
      "A number counts findings. Choose a capability to filter by it.",
      report.reach && " A plain number is called, ? is possible, and what is struck out is out of reach.",
      hasStar && ` * ${ONLY_IN_TESTS}`,
    );
    for (const { name, button, total } of heads) {
      button.setAttribute("aria-pressed", String(filter.columns.has(name)));
      refill(total, String(found.filter(({ cells }) => cells.has(name)).length));
    }
    refill(foot, paged(body, found, 80, matrixRow), !found.length && nothingFound());
  };

  const controls = el(
    "div",
    { class: "controls", role: "search" },
    searchBox('Search names, files, APIs, commands, "exact"'),
    choice(filter, "scope", "Scope", SCOPES),
    choice(filter, "origin", "Found", ORIGINS),
    report.reach && choice(filter, "reach", "Reach", REACHES),
    checkbox(filter, "hidesTests", "hide test-only"),
    checkbox(filter, "showsAll", "also those without a capability"),
  );
  controls.addEventListener("input", draw);
  draw();
  const headCells = heads.map(({ button }) => el("th", { scope: "col" }, button));
  const head = el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Package"), headCells));
  return [
    el("h1", { class: "unseen" }, "Packages"),
    controls,
    status,
    el("table", { class: "matrix" }, head, body),
    foot,
  ];
}

/** Says that no package passes the filters, and what that does not rule out. */
function nothingFound() {
  const unmapped = report.bundles.filter(mayHoldMore).length;
  const bundles = el("a", { href: `#${UNREAD}?at=bundles` }, `${count(unmapped, "bundle")} without a source map`);
  return el(
    "p",
    {},
    "No package fits. ",
    search.text.includes('"') && "Words in quotes must be a whole name, path, API or argument. ",
    unmapped > 0 && [bundles, " may hold packages that were not recognised. "],
    el("a", { href: "#packages" }, "Clear the filters"),
  );
}
