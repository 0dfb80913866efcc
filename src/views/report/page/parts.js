// The pieces that several pages show: links, badges, places and evidence.

const ONLY_IN_TESTS = "only in its tests, examples or benchmarks";

/**
 * Returns where a copy of a package lies, or the empty string if it lies nowhere.
 * @param {PackageRef} id
 */
function whereabouts({ origin, path }) {
  const container = relative(path.slice(0, path.lastIndexOf("!/")));
  if (origin === "bundled") return `in ${container}`;
  if (origin === "locked") return `locked in ${container}`;
  return origin === "absent" ? "" : relative(path);
}

/**
 * Returns the place of a package if another copy has the same name and version, as only that tells them apart.
 * @param {Row} row
 */
function copyNote({ package: id }) {
  const hasTwin = (rowsByTitle.get(title(id))?.length ?? 0) > 1;
  return hasTwin && el("span", { class: "where" }, marked(whereabouts(id)));
}

/**
 * @param {Row} row
 * @param {string} [q] A search whose matches the package's page is to show.
 */
function packageLink(row, q) {
  return el("a", { href: packageAddress(row, { q }) }, marked(title(row.package)));
}

/**
 * Returns a link to a package that also says which copy it is.
 * @param {Row | undefined} row
 */
function copyLink(row) {
  return row && [packageLink(row), " ", copyNote(row)];
}

/**
 * @param {Bundle} bundle
 * @param {string} [q]
 */
function bundleLink(bundle, q) {
  return el("a", { href: bundleAddress(bundle, { q }) }, marked(relative(bundle.path)));
}

/** @param {Child} words */
function tag(words) {
  return el("span", { class: "tag" }, words);
}

/** @param {Reach | undefined} reach */
function reachTag(reach) {
  return reach && el("span", { class: `tag ${reach}` }, reach.replace("-", " "));
}

/** @param {Reach | undefined} reach */
function isOutOfReach(reach) {
  return reach === "unreached" || reach === "not-loaded";
}

/** @type {Partial<Record<PackageRef["origin"], string>>} */
const ORIGIN_TAGS = { project: "project", bundled: "bundled", locked: "not installed", absent: "not there" };

/**
 * Returns the badges that show a package's scope and origin.
 * @param {PackageRef} id
 */
function tags(id) {
  const origin = ORIGIN_TAGS[id.origin];
  const scope = id.scope === "unknown" ? "scope unknown" : id.scope;
  return [el("span", { class: `tag ${id.scope}` }, scope), origin && tag(origin)];
}

/** @param {Place} where */
function placeText({ path, line, column }) {
  return line ? `${path}:${line}:${column}` : path;
}

/** @param {Place} where */
function place(where) {
  return el("code", { class: "place" }, marked(relative(placeText(where))));
}

/** @param {Evidence} evidence */
function evidenceLine(evidence) {
  const quoted = evidence.arguments?.map((argument) => el("q", {}, marked(argument)));
  return [
    place(evidence),
    el("code", {}, marked(evidence.detail), quoted),
    evidence.bundle && faint("in ", marked(relative(evidence.bundle))),
    evidence.confidence < 0.9 && faint(`confidence ${evidence.confidence}`),
    evidence.code && faint(marked(evidence.code)),
    evidence.inTests && tag("in tests"),
    evidence.inPackage && faint(` code of ${evidence.inPackage}`),
    reachTag(evidence.reach),
  ];
}

/**
 * @param {Evidence} evidence
 * @returns {Fact}
 */
function evidenceFact(evidence) {
  const { detail, bundle, code } = evidence;
  const text = searchable([placeText(evidence), detail, bundle, code, ...(evidence.arguments ?? [])]);
  return { text, draw: () => evidenceLine(evidence) };
}

/**
 * @param {Place} where
 * @param {string} words What the file is.
 * @returns {Fact}
 */
function fileFact(where, words) {
  return { text: searchable([placeText(where)]), draw: () => [place(where), faint(words)] };
}

/**
 * @param {string} label
 * @param {string} value
 * @returns {Fact}
 */
function labelledFact(label, value) {
  return { text: searchable([value]), draw: () => el("span", {}, faint(`${label} `), marked(value)) };
}

/** @param {string} capability */
function capabilityHeading(capability) {
  const phrase = report.capabilities.find(({ name }) => name === capability)?.phrase;
  return [`Can ${phrase} (`, marked(capability), ")"];
}

/** The capabilities that are shown in red are the first few, because the strongest come first. */
const STRONG = new Set(report.capabilities.slice(0, 6).map(({ name }) => name));

/**
 * @param {string[]} capabilities
 * @param {Bundle} bundle The bundle whose page has the evidence.
 */
function chips(capabilities, bundle) {
  const present = report.capabilities.filter(({ name }) => capabilities.includes(name));
  return present.map(({ name }) => {
    const look = STRONG.has(name) ? "chip strong" : "chip";
    return [el("a", { href: bundleAddress(bundle, { at: name }), class: look, tabindex: "-1" }, name), " "];
  });
}
