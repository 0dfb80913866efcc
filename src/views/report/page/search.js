// Reads a search, tests texts against it, and marks what it matched.
//
// A search is a list of terms, which must all match. A plain term matches a part of a text. A term in double quotes
// matches only a whole text: a name, a path, an API or an argument. Case does not matter.

/**
 * @param {string} text
 * @returns {Search}
 */
function parseSearch(text) {
  const terms = [];
  for (const [, quoted, closed, plain] of text.matchAll(/["“]([^"”]*)(["”]?)|(\S+)/g)) {
    // People paste `./lib/a.js` and `node:fs`, which the page shows as `lib/a.js` and `fs`.
    const [, prefix, word] = /^(\.\/(?=.)|node:(?=.))?(.*)$/s.exec(quoted ?? plain ?? "") ?? [];
    if (!word) continue;
    const literal = `${prefix ? `(?:${escapeRegExp(prefix)})?` : ""}${escapeRegExp(word)}`;
    // A file matches whole with or without its leading slash and its position.
    const test = new RegExp(closed ? `^/?${literal}(?::\\d+){0,2}$` : literal, "im");
    const shown = literal.replace(/^\/(?=.)/, "/?");
    terms.push({ test, mark: closed ? `^${shown}(?=$|@|:\\d)` : shown });
  }
  const marks = terms.length ? new RegExp(terms.map((term) => term.mark).join("|"), "gi") : undefined;
  return { text, terms: terms.map((term) => term.test), marks };
}

/** @param {string} text */
function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The search of the page that is being shown. */
let search = parseSearch("");

/**
 * Returns a text with a `<mark>` around each part that the search matches.
 * @param {string} raw
 * @returns {Child}
 */
function marked(raw) {
  if (!search.marks) return raw;
  const text = harmless(raw);
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(search.marks)) {
    parts.push(text.slice(end, found.index), el("mark", {}, found[0]));
    end = found.index + found[0].length;
  }
  return [parts, text.slice(end)];
}

/**
 * Joins texts, as the page shows them, into one with a line for each.
 * @param {(string | undefined)[]} texts
 */
function searchable(texts) {
  return texts.map((text) => harmless(text ?? "")).join("\n");
}

/**
 * Returns the index of a package or bundle: its names, and all else by which it can be found.
 * @param {(string | undefined)[]} names
 * @param {Fact[]} facts
 * @returns {SearchIndex}
 */
function searchIndex(names, facts) {
  const name = searchable(names);
  return { name, facts, all: [name, ...facts.map((fact) => fact.text)].join("\n") };
}

/**
 * Returns a function that builds the index of an item on first use, so that a page without a search builds none.
 * @template Item
 * @param {(item: Item) => SearchIndex} build
 */
function indexer(build) {
  /** @type {Map<Item, SearchIndex>} */
  const built = new Map();
  return (/** @type {Item} */ item) => {
    const index = built.get(item) ?? build(item);
    built.set(item, index);
    return index;
  };
}

/** @param {SearchIndex} index */
function isFound(index) {
  return search.terms.every((term) => term.test(index.all));
}

/**
 * Returns the facts that explain why the search found something, those that match the most terms first. A term that
 * the name matches needs no explanation.
 * @param {SearchIndex} index
 */
function matchesIn({ name, facts }) {
  const terms = search.terms.filter((term) => !term.test(name));
  const scored = facts.map((fact) => ({ fact, score: terms.filter((term) => term.test(fact.text)).length }));
  const matching = scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  return matching.map(({ fact }) => fact);
}

/**
 * Returns the line under a search result that shows its best match.
 * @param {() => SearchIndex} index
 */
function bestMatch(index) {
  const [best, ...others] = search.terms.length ? matchesIn(index()) : [];
  return best && el("div", { class: "match" }, best.draw(), others.length > 0 && faint(`and ${others.length} more`));
}

/**
 * Returns the section at the top of a page that lists what the search matched in it.
 * @param {() => SearchIndex} index
 */
function matchesSection(index) {
  const matches = search.terms.length ? matchesIn(index()) : [];
  const list = lines(matches, (fact) => fact.draw(), 10);
  return matches.length > 0 && section(`Matches for ${search.text}`, "matches", list);
}

/** @param {string} placeholder */
function searchBox(placeholder) {
  const hint = 'Every word must match. Put a name, path or API in "double quotes" to match it exactly. Shortcut: /';
  const input = el("input", { type: "search", "aria-label": "Search", placeholder, title: hint, spellcheck: "false" });
  input.value = search.text;
  input.addEventListener("input", () => {
    search = parseSearch(input.value);
  });
  return input;
}
