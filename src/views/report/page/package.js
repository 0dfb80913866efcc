// The page of one package: how it is installed and loaded, and the evidence for each capability.

/** @param {Place} where */
function place({ path, line, column }) {
  return el("code", { class: "place" }, line ? `${relative(path)}:${line}:${column}` : relative(path));
}

/** @param {Evidence[]} all */
function evidenceList(all) {
  const list = el("ul", { class: "evidence" });
  const more = paged(list, all, 25, (evidence) =>
    el(
      "li",
      {},
      place(evidence),
      el(
        "code",
        {},
        evidence.detail,
        evidence.arguments?.map((argument) => el("q", {}, argument)),
      ),
      evidence.bundle && el("span", { class: "faint" }, `in ${relative(evidence.bundle)}`),
      evidence.confidence < 0.9 && el("span", { class: "faint" }, `confidence ${evidence.confidence}`),
    ),
  );
  return [list, more];
}

/**
 * Draws an import chain, or else the places that could hide one.
 * @param {Route} route
 */
function routeView({ chain, hiddenByCount, hiddenBy }) {
  if (!chain) {
    const hidden = `, but ${count(hiddenByCount, "place")} in reached code could hide one`;
    const words = `No chain from an entrypoint is known${hiddenByCount ? hidden : ", and no dynamic load could hide one"}.`;
    return hiddenBy
      ? el("details", {}, el("summary", {}, words), evidenceList(hiddenBy))
      : el("p", { class: "faint" }, words);
  }
  const { path, reason, command, own } = chain.entrypoint;
  const kind =
    reason === "package-bin" && !own ? "a dependency's command; the project has no known chain to it" : reason;
  const hops = chain.hops.map(({ from, line, column, how, to, sure }) =>
    el("li", {}, place({ path: from, line, column }), ` ${how} `, el("code", {}, relative(to)), !sure && " (perhaps)"),
  );
  return el(
    "ol",
    { class: "chain" },
    el("li", {}, place({ path }), el("span", { class: "faint" }, ` ${kind}`, command && `: ${command}`)),
    hops,
  );
}

/**
 * @param {string} heading
 * @param {number | undefined} column The column of the matrix that leads here.
 * @param {...Child} children
 */
function section(heading, column, ...children) {
  return el(
    "section",
    {},
    el("h2", column === undefined ? {} : { id: `column-${column}`, tabindex: "-1" }, heading),
    children,
  );
}

/**
 * @param {Row} row
 * @param {number} index
 */
function packagePage(row, index) {
  const links = row.installedBy.map(({ package: id, field, wants }) =>
    el(
      "li",
      {},
      packageLink(rowOfPath.get(id.path)),
      el("span", { class: "faint" }, ` ${[field, wants].filter(Boolean).join(" ")}`),
    ),
  );
  const bundles = report.bundles.filter((bundle) => bundle.owner === index || bundle.holds.includes(index));
  const proofs = row.capabilities.map(({ capability, evidence, route }) => {
    const column = columns.findIndex(({ name }) => name === capability);
    return section(
      `Can ${columns[column]?.phrase} (${capability})`,
      column,
      evidenceList(evidence),
      el("h3", {}, "Chain to the first of these"),
      routeView(route),
    );
  });
  const none = {
    locked: "It is not installed, so its code was not analysed.",
    bundled: "None can be traced to it. The package that ships the bundle has those of all the code in it.",
  }[/** @type {string} */ (row.package.origin)];
  return [
    el("h1", {}, title(row.package), tags(row.package), row.license && el("span", { class: "tag" }, row.license)),
    evidenceList(row.found),
    row.package.origin !== "project" &&
      section(
        "Installed by",
        undefined,
        links.length
          ? el("ol", { class: "chain" }, links)
          : el("p", { class: "faint" }, "No project is known to depend on it."),
        row.dependents.length > 1 &&
          el("p", {}, el("span", { class: "faint" }, "Needed by "), row.dependents.join(", ")),
      ),
    row.loaded && section("Loaded from", undefined, routeView(row.loaded)),
    proofs.length ? proofs : section("Capabilities", undefined, el("p", { class: "faint" }, none ?? "None was found.")),
    row.diagnostics.length > 0 && section("Not analysed", columns.length - 1, evidenceList(row.diagnostics)),
    bundles.length > 0 && section("Bundles", undefined, bundleTable(bundles)),
  ];
}
