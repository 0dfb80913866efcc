// Draws the header, routes the URL's fragment to a page, and handles the keyboard.

function drawHeader() {
  const theme = el("button", { type: "button" }, "Light / dark");
  theme.addEventListener("click", () => {
    const { style } = document.documentElement;
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = isDark ? "light" : "dark";
  });
  const from = (/** @type {string} */ origin) => rows.filter((row) => row.package.origin === origin).length;
  const packages = count(from("installed") + from("project"), "package");
  const gaps = lockedRows.length + absentRows.length + allDiagnostics.length;
  if (gaps) tabs.get(UNREAD)?.append(el("span", { class: "tag unread" }, gaps.toLocaleString("en")));
  const open = allFindings.filter((finding) => ["malicious", "called"].includes(findingGroup(finding))).length;
  if (open) tabs.get("findings")?.append(el("span", { class: "tag called" }, open.toLocaleString("en")));
  if (!report.audit) tabs.delete("findings");
  const header = /** @type {HTMLElement} */ (document.querySelector("header"));
  fill(header, [
    el("b", {}, report.title),
    faint(`${count(report.files, "file")}, ${packages}, ${from("bundled").toLocaleString("en")} more in bundles`),
    reachNote(),
    el("nav", {}, [...tabs.values()]),
    theme,
  ]);
  if (report.filtered) header.after(el("p", { role: "note", class: "notice" }, LEFT_OUT));
}

/**
 * Says that a link leads to nothing in this report, and offers a search for the last part of its path.
 * @param {string} page
 * @param {string | undefined} path
 */
function notFoundPage(page, path) {
  const isPath = path && (page === "package" || page === "bundle");
  const name = path?.split(/node_modules\/|!\//).at(-1) ?? "";
  const q = page === "package" ? name.replace(/(?<=.)@.*/, "") : name.split("/").at(-1);
  return [
    el("h1", {}, "Not in this report"),
    el(
      "p",
      {},
      isPath ? [`It has no ${page} at `, el("code", {}, path)] : ["It has no page ", el("code", {}, location.hash)],
      ". The link may be from the report of another build.",
    ),
    el("p", {}, isPath && el("a", { href: address(`${page}s`, { q }) }, `Search for ${q}`)),
  ];
}

/**
 * Draws the page that an address names.
 * @param {ReturnType<typeof currentAddress>} address
 * @returns {{ tab?: string, name: string, content: Child }}
 */
function pageAt({ page, path, query }) {
  if (page === "packages") return { tab: page, name: report.title, content: matrixPage(query) };
  if (page === "bundles") return { tab: page, name: `Bundles of ${report.title}`, content: bundlesPage() };
  if (page === "findings" && report.audit) {
    return { tab: page, name: `Findings in ${report.title}`, content: findingsPage(query) };
  }
  if (page === UNREAD) return { tab: page, name: `Not analysed in ${report.title}`, content: gapsPage() };
  const row = page === "package" && rowOfPath.get(path ?? "");
  if (row) return { tab: "packages", name: title(row.package), content: packagePage(row) };
  const bundle = page === "bundle" && bundleOfPath.get(path ?? "");
  if (bundle) return { tab: "bundles", name: relative(bundle.path), content: bundlePage(bundle) };
  return { name: "Not in this report", content: notFoundPage(page, path) };
}

/** The id of the history entry whose page is shown. It is empty until the first page is drawn. */
let shownVisit = "";

/** Draws the page of the current history entry, as the user left it if it was shown before. */
function show() {
  const isFirst = shownVisit === "";
  if (!isFirst) saveVisit(shownVisit);
  shownVisit = visitId();

  const current = currentAddress();
  search = parseSearch(current.query.get("q") ?? "");
  const { tab, name, content } = pageAt(current);
  refill(main, content);
  for (const [page, link] of tabs) link.setAttribute("aria-current", page === tab ? "page" : "false");
  document.title = harmless(`${name} · node-scan`);

  const heading = main.querySelector("h1");
  heading?.setAttribute("tabindex", "-1");
  if (!isFirst) heading?.focus({ preventScroll: true });
  const visit = savedVisit(shownVisit);
  const target = document.getElementById(`section-${current.query.get("at")}`);
  if (visit) {
    restoreVisit(visit);
  } else if (target) {
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  } else {
    scrollTo(0, 0);
  }
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const active = document.activeElement;
  const STOPS = "input[type=search], tbody th > a";
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !active?.matches("input[type=search]")) {
    event.preventDefault();
    if (!main.querySelector("input[type=search]")) {
      history.pushState(null, "", tabs.get("packages")?.hash);
      show();
    }
    main.querySelector("input")?.focus();
    main.querySelector("input")?.select();
  } else if ((event.key === "ArrowDown" || event.key === "ArrowUp") && active?.matches(STOPS)) {
    event.preventDefault();
    const stops = /** @type {HTMLElement[]} */ ([...main.querySelectorAll(STOPS)]);
    stops[stops.indexOf(/** @type {HTMLElement} */ (active)) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
}

// Unlike `hashchange`, this also fires between two entries that have the same fragment.
addEventListener("popstate", show);
addEventListener("pagehide", () => saveVisit(shownVisit));
addEventListener("keydown", onKey);
drawHeader();
show();
