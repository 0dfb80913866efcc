// Reads and writes the URL's fragment, which holds all that decides what a page shows.
//
// A fragment is `#PAGE`, `#package/PATH` or `#bundle/PATH`, with an optional query. Packages and bundles are named by
// their paths, so that a link means the same in the report of the next build.

/** Returns the parts of the current fragment. `path` is `undefined` if there is none, or if its escapes are broken. */
function currentAddress() {
  const [, page, escaped, query] = /^#?([^/?]*)(?:\/([^?]*))?\??(.*)$/s.exec(location.hash) ?? [];
  let path;
  try {
    path = escaped && decodeURIComponent(escaped);
  } catch {
    path = undefined;
  }
  return { page: page || "packages", path, query: new URLSearchParams(query) };
}

/**
 * Returns a fragment. Empty values are left out of its query.
 * @param {string} page
 * @param {Record<string, string | undefined>} values
 */
function address(page, values = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) {
    if (value) query.set(name, value);
  }
  return query.size ? `#${page}?${query}` : `#${page}`;
}

/** @param {string} path */
function escapePath(path) {
  return encodeURIComponent(path).replaceAll("%2F", "/").replaceAll("%40", "@");
}

/** @type {Map<string, Row>} */
const rowOfPath = new Map();
/** @type {Map<Row, string>} */
const pathOfRow = new Map();
for (const [path, sharers] of groupBy(rows, (row) => relative(row.package.path))) {
  for (const row of sharers) {
    // A package that only other records name has no folder of its own, so its name is added.
    const plain = row.package.origin === "loose" ? `${path}!/${title(row.package)}` : path;
    const unique = rowOfPath.has(plain) ? `${plain}!/${sharers.indexOf(row)}` : plain;
    rowOfPath.set(unique, row);
    pathOfRow.set(row, unique);
  }
}
const bundleOfPath = new Map(report.bundles.map((bundle) => [relative(bundle.path), bundle]));

/**
 * @param {Row} row
 * @param {{ q?: string, at?: string }} values A search to show the matches of, and a section to go to.
 */
function packageAddress(row, values = {}) {
  return address(`package/${escapePath(pathOfRow.get(row) ?? "")}`, values);
}

/**
 * @param {Bundle} bundle
 * @param {{ q?: string, at?: string }} values
 */
function bundleAddress(bundle, values = {}) {
  return address(`bundle/${escapePath(relative(bundle.path))}`, values);
}

/** The links in the header, by their page. Each leads to its list as the user last filtered it. */
const tabs = new Map([
  ["packages", el("a", { href: "#packages" }, "Packages")],
  ["findings", el("a", { href: "#findings" }, "Findings")],
  ["bundles", el("a", { href: "#bundles" }, "Bundles")],
  [UNREAD, el("a", { href: `#${UNREAD}` }, "Not analysed")],
]);

/**
 * Writes the filters of a list into the URL, without adding to the history.
 * @param {string} page
 * @param {Record<string, string | undefined>} values
 */
function keepFilters(page, values) {
  const fragment = address(page, values);
  history.replaceState(history.state, "", fragment);
  tabs.get(page)?.setAttribute("href", fragment);
}
