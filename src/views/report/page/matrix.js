// The first page: a matrix of packages and capabilities, with a search box and filters.

/** The state of the filters, kept across pages so that going back finds the same list. `quiet` shows all packages. */
const filter = { text: "", scope: "", origin: "", quiet: false, columns: new Set(/** @type {string[]} */ ([])) };

const UNREAD = "not analysed";
const columns = [...report.capabilities, { name: UNREAD, phrase: "hide more in a file that was not read whole" }];

/** Each package, with its number of records in each column, its sort weight and its text for searching. */
const entries = report.packages.map((row, index) => {
  const counts = new Map(row.capabilities.map((proof) => [proof.capability, proof.evidence.length]));
  if (row.diagnostics.length) counts.set(UNREAD, row.diagnostics.length);
  const evidence = row.capabilities.flatMap((proof) => proof.evidence);
  const words = evidence.flatMap((each) => [each.detail, each.path, ...(each.arguments ?? [])]);
  const name = title(row.package).toLowerCase();
  // The columns run from the strongest capability to the weakest, so this sorts the strongest packages first.
  const weight = columns.reduce((sum, column) => sum * 2 + Number(counts.has(column.name)), 0);
  return {
    id: row.package,
    index,
    counts,
    weight,
    name,
    words: [name, row.package.path, row.license, ...words].join("\n").toLowerCase(),
  };
});

/** Returns the entries that pass the filters. Matches in the name come first, then production, then the strongest. */
function filtered() {
  const words = filter.text.toLowerCase().split(/\s+/).filter(Boolean);
  const found = entries.filter(
    ({ id, counts, words: text }) =>
      // A search looks at every package, so that one without a capability is still found.
      (filter.quiet || counts.size > 0 || words.length > 0 || filter.origin !== "") &&
      (!filter.scope || (filter.scope === "dev") === (id.scope === "dev")) &&
      (!filter.origin || filter.origin === id.origin) &&
      [...filter.columns].every((name) => counts.has(name)) &&
      words.every((word) => text.includes(word)),
  );
  /** @param {string} name */
  const named = (name) => Number(words.some((word) => name.includes(word)));
  return found.sort(
    (a, b) =>
      named(b.name) - named(a.name) ||
      Number(a.id.scope === "dev") - Number(b.id.scope === "dev") ||
      b.weight - a.weight,
  );
}

/** @param {(typeof entries)[number]} entry */
function matrixRow({ id, index, counts }) {
  const cells = columns.map(({ name }, column) => {
    const number = counts.get(name);
    const link = {
      href: `#package/${index}/${column}`,
      tabindex: "-1",
      title: `${name}: ${count(number ?? 0, "record")}`,
    };
    const strength = name === UNREAD ? "unread" : column < 6 ? "strong" : "mild";
    return el("td", {}, number !== undefined && el("a", { ...link, class: `cell ${strength}` }, String(number)));
  });
  const host = id.origin === "bundled" && report.packages[index]?.installedBy.at(-2)?.package;
  return el(
    "tr",
    {},
    el(
      "th",
      { scope: "row" },
      packageLink(index),
      tags(id),
      host && el("span", { class: "faint" }, ` in ${host.name}`),
    ),
    cells,
  );
}

/**
 * Returns a labelled drop-down list that sets one key of `filter`.
 * @param {"scope" | "origin"} key
 * @param {string} label
 * @param {Record<string, string>} choices
 */
function choice(key, label, choices) {
  const select = el(
    "select",
    {},
    Object.entries(choices).map(([value, words]) => el("option", { value }, words)),
  );
  select.value = filter[key];
  select.addEventListener("input", () => Object.assign(filter, { [key]: select.value }));
  return el("label", {}, `${label} `, select);
}

function matrixPage() {
  const [body, status, foot] = [el("tbody"), el("p", { role: "status", class: "faint" }), el("div")];
  const totals = columns.map(() => el("span", { class: "total" }));
  const draw = () => {
    const found = filtered();
    status.textContent = `${found.length} of ${count(entries.length, "package")}. A number counts records. Choose a column to filter by it.`;
    columns.forEach(({ name }, column) => {
      totals[column]?.replaceChildren(String(found.filter((entry) => entry.counts.has(name)).length));
    });
    foot.replaceChildren(paged(body, found, 80, matrixRow));
  };

  const search = el("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Search names, files, APIs and commands  ( / )",
  });
  search.value = filter.text;
  search.addEventListener("input", () => Object.assign(filter, { text: search.value }));
  const quiet = el("input", { type: "checkbox" });
  quiet.checked = filter.quiet;
  quiet.addEventListener("input", () => Object.assign(filter, { quiet: quiet.checked }));
  const controls = el(
    "div",
    { class: "controls", role: "search" },
    search,
    choice("scope", "Scope", { "": "all", production: "production", dev: "development only" }),
    choice("origin", "Found", {
      "": "anywhere",
      installed: "installed",
      bundled: "in a bundle",
      locked: "only locked",
      project: "project",
    }),
    el("label", {}, quiet, " also those without a capability"),
  );
  controls.addEventListener("input", draw);

  const heads = columns.map(({ name, phrase }, column) => {
    const button = el(
      "button",
      { type: "button", title: `can ${phrase}`, "aria-pressed": String(filter.columns.has(name)) },
      name.replace("-", " "),
      totals[column],
    );
    button.addEventListener("click", () => {
      if (!filter.columns.delete(name)) filter.columns.add(name);
      button.setAttribute("aria-pressed", String(filter.columns.has(name)));
      draw();
    });
    return el("th", { scope: "col" }, button);
  });
  draw();
  const table = el(
    "table",
    { class: "matrix" },
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, "Package"), heads)),
    body,
  );
  return [el("h1", { class: "unseen" }, "Packages"), controls, status, table, foot];
}
