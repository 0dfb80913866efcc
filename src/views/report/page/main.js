// Draws the header, routes the URL's fragment to a page, and handles the keyboard.

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const tabs = [el("a", { href: "#packages" }, "Packages"), el("a", { href: "#bundles" }, "Bundles")];
const theme = el("button", { type: "button" }, "Light / dark");
theme.addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});
const present = report.packages.filter(
  ({ package: id }) => id.origin === "installed" || id.origin === "project",
).length;
const bundled = report.packages.filter(({ package: id }) => id.origin === "bundled").length;
const facts = `${count(report.files, "file")}, ${count(present, "package")}, ${bundled} more in bundles`;
fill(/** @type {HTMLElement} */ (document.querySelector("header")), [
  el("b", {}, report.title),
  el("span", { class: "faint" }, facts),
  el("nav", {}, tabs),
  theme,
]);

/** The fragment of the previous page. When the user goes back, the link to that page gets the focus. */
let previousHash = "";

/** Draws the page that the fragment names: `#packages`, `#bundles`, `#package/ROW/COLUMN` or `#bundle/INDEX`. */
function show() {
  const [page, number, column] = location.hash.slice(1).split("/");
  const row = page === "package" ? report.packages[Number(number)] : undefined;
  const bundle = page === "bundle" ? report.bundles[Number(number)] : undefined;
  const tab = bundle || page === "bundles" ? 1 : 0;
  main.replaceChildren();
  fill(main, row ? packagePage(row, Number(number)) : bundle ? bundlePage(bundle) : tab ? bundlesPage() : matrixPage());
  for (const [index, link] of tabs.entries()) link.setAttribute("aria-current", index === tab ? "page" : "false");
  document.title = harmless(`${row ? title(row.package) : bundle ? relative(bundle.path) : report.title} · node-scan`);

  const heading = main.querySelector("h1");
  heading?.setAttribute("tabindex", "-1");
  const origin = row || bundle ? undefined : [...main.querySelectorAll("a")].find((link) => link.hash === previousHash);
  const focus = document.getElementById(`column-${column}`) ?? origin ?? (previousHash ? heading : undefined);
  scrollTo(0, 0);
  focus?.focus({ preventScroll: focus === heading });
  previousHash = `#${page}/${number}`;
}

addEventListener("hashchange", show);
addEventListener("keydown", (event) => {
  const active = document.activeElement;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !active?.matches("input[type=search]")) {
    event.preventDefault();
    if (!main.querySelector("input[type=search]")) {
      history.pushState(null, "", "#packages");
      show();
    }
    main.querySelector("input")?.focus();
  } else if (
    (event.key === "ArrowDown" || event.key === "ArrowUp") &&
    active?.matches("input[type=search], tbody th a")
  ) {
    event.preventDefault();
    const stops = /** @type {HTMLElement[]} */ ([...main.querySelectorAll("input[type=search], tbody th a")]);
    stops[stops.indexOf(/** @type {HTMLElement} */ (active)) + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
  }
});
show();
