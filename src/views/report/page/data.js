// Loads the report's data, and builds the tables that all pages look things up in.

/** @type {ScanReport} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {string} path */
function relative(path) {
  return path === "/" ? "." : path.replace(/^\//, "");
}

/** @param {PackageRef} id */
function title(id) {
  if (id.name === "/") return "(root)";
  if (id.versions) {
    const likely = id.versions.length > 3 ? `${id.versions[0]}…${id.versions.at(-1)}` : id.versions.join("|");
    return `${id.name}@${likely}?`;
  }
  return id.version ? `${id.name}@${id.version}` : id.name;
}

/**
 * Appends a value to the list that a map holds under a key.
 * @template Key, Value
 * @param {Map<Key, Value[]>} map
 * @param {Key} key
 * @param {Value} value
 */
function addTo(map, key, value) {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}

/**
 * Groups items by a key, in the order in which the keys first appear.
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) addTo(groups, keyOf(item), item);
  return groups;
}

/**
 * Returns a row for a dependency that is declared but not there, so that it can be listed and found like any other.
 * @param {Absent} absent
 * @returns {Row}
 */
function absentRow({ name, scope, wantedBy }) {
  return {
    package: { name, path: `/(absent)/${name}`, origin: "absent", scope },
    installer: wantedBy[0],
    neededBy: wantedBy.map(({ row }) => row),
    found: [],
    capabilities: [],
    diagnostics: [],
  };
}

/** All packages. Where the data refers to a package by a number, that is its index in here. */
const rows = [...report.packages, ...report.absent.map(absentRow)];

/** @param {number | undefined} index */
function rowAt(index) {
  return index === undefined ? undefined : rows[index];
}

const rowsByName = groupBy(rows, (row) => row.package.name);
const rowsByTitle = groupBy(rows, (row) => title(row.package));

/** The name of the matrix's last column. */
const UNREAD = "not-analysed";

/**
 * Returns whether none of a package's code was there to be read.
 * @param {Row} row
 */
function isUnread(row) {
  return row.package.origin === "locked" || row.package.origin === "absent";
}

/**
 * The bundles that each package ships, or lies in.
 * @type {Map<Row | undefined, Bundle[]>}
 */
const bundlesOfRow = new Map();
for (const bundle of report.bundles) {
  for (const index of [bundle.owner, ...bundle.holds]) addTo(bundlesOfRow, rowAt(index), bundle);
}

/**
 * Returns the path of the file on disk that holds a piece of evidence.
 * @param {Evidence} evidence
 */
function shippedIn({ bundle, path }) {
  return bundle ?? path.replace(/!\/\d+\.wasm$/, "");
}

/**
 * All evidence of capabilities, by the file that it ships in. A bundled package only repeats what its host has.
 * @type {Map<string, Finding[]>}
 */
const findingsOfFile = new Map();
for (const row of rows.filter((row) => row.package.origin !== "bundled")) {
  for (const { capability, evidence } of row.capabilities) {
    for (const each of evidence) addTo(findingsOfFile, shippedIn(each), { capability, evidence: each });
  }
}

/**
 * Returns the dependency chain from a project down to a package, or an empty list if nothing is known to install it.
 * @param {Row} row
 */
function installChain(row) {
  const chain = [];
  for (let /** @type {Row | undefined} */ next = row; next; next = rowAt(next.installer?.row)) chain.push(next);
  return row.installer ? chain.reverse() : [];
}

/**
 * Returns the import chain that ends in a step, starting at its entrypoint.
 * @param {number} last
 */
function importChain(last) {
  const chain = [];
  for (let step = report.steps[last]; step; step = "hop" in step ? report.steps[step.previous] : undefined) {
    chain.push(step);
  }
  return chain.reverse();
}
