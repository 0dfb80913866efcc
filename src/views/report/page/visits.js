// Remembers how the user left each entry of the browser's history, so that Back, Forward and a reload return to it.
//
// The browser cannot do this by itself, because a page is drawn anew each time, and its lists start short.

history.scrollRestoration = "manual";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/** @type {Map<string, Visit>} */
const visits = new Map();

/** Returns the id of the current entry of the history, and gives it one if it is new. */
function visitId() {
  if (typeof history.state !== "string") history.replaceState(`node-scan ${Date.now()} ${Math.random()}`, "");
  return /** @type {string} */ (history.state);
}

function listsOnPage() {
  return [...main.querySelectorAll(".more")].map((button) => pagedLists.get(button));
}

/** @param {string} id */
function saveVisit(id) {
  const visit = {
    scroll: scrollY,
    lengths: listsOnPage().map((list) => list?.body.childElementCount ?? 0),
    open: [...main.querySelectorAll("details")].map((details) => details.open),
    focus: [...main.querySelectorAll("a")].indexOf(/** @type {HTMLAnchorElement} */ (document.activeElement)),
  };
  visits.set(id, visit);
  try {
    sessionStorage.setItem(id, JSON.stringify(visit));
  } catch {
    // A sandboxed page has no storage. Then only a reload forgets the position.
  }
}

/**
 * @param {string} id
 * @returns {Visit | undefined}
 */
function savedVisit(id) {
  try {
    return visits.get(id) ?? JSON.parse(sessionStorage.getItem(id) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** @param {Visit} visit */
function restoreVisit({ scroll, lengths, open, focus }) {
  for (const [index, list] of listsOnPage().entries()) list?.growTo(lengths[index] ?? 0);
  for (const [index, details] of main.querySelectorAll("details").entries()) details.open = open[index] ?? false;
  main.querySelectorAll("a")[focus]?.focus({ preventScroll: true });
  scrollTo(0, scroll);
}
