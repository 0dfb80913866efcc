// The page of the findings of `audit`, and their section on the page of a package.

const allFindings = report.audit?.findings ?? [];
const findingsOfRow = groupBy(allFindings, (finding) => rowAt(finding.row));

/** @type {Record<string, string>} */
const FINDING_GROUPS = {
  malicious: "Malicious packages",
  called: "Called",
  possible: "Possible",
  unknown: "Reach not known",
  unreached: "Loaded, but the functions at fault are not called",
  "not-loaded": "Never loaded",
  excused: "Excused",
};

/** @param {AdvisoryFinding} finding */
function findingGroup({ excused, malicious, reach }) {
  if (excused) return "excused";
  return malicious ? "malicious" : reach;
}

/**
 * @param {string} label
 * @param {FunctionState[] | undefined} functions
 */
function functionsLine(label, functions) {
  const one = (/** @type {FunctionState} */ { name, state }) => [el("code", {}, name), " ", reachTag(state), " "];
  return functions?.length ? el("p", {}, faint(`${label} `), functions.map(one)) : undefined;
}

/**
 * Draws a finding as one line that opens to its chain, its calls and its fix.
 * @param {AdvisoryFinding} finding
 */
function findingView(finding) {
  const row = rowAt(finding.row);
  const isSevere = ["malicious", "critical", "high"].includes(finding.rating);
  const chain = finding.installedBy.map((link) => title(link.package)).join(" → ");
  const missing = finding.functionsNotFound?.join(", ");
  const until = finding.excused?.expires ? ` until ${finding.excused.expires}` : "";
  return el(
    "details",
    { class: "finding" },
    el("summary", {}, [
      [el("span", { class: isSevere ? "chip strong" : "chip" }, finding.rating), " ", reachTag(finding.reach), " "],
      [el("b", {}, title(finding)), " ", el("code", {}, finding.id), " ", finding.summary, " "],
      finding.uncertain && tag("uncertain"),
    ]),
    el("p", {}, row && packageLink(row), " ", faint(whereabouts(finding)), " ", tags(finding)),
    finding.aliases.length > 0 && el("p", {}, faint("Also known as "), finding.aliases.join(", ")),
    finding.doubtWords && el("p", {}, faint("Uncertain: "), finding.doubtWords),
    chain && el("p", {}, faint("Installed by "), chain),
    functionsLine("Functions at fault", finding.functions),
    missing && el("p", {}, faint("Not found: "), `${missing}, so the package as a whole counts`),
    functionsLine("The text mentions", finding.mentioned),
    callsView(finding.steps, finding.reach),
    el("p", {}, faint("Fix: "), finding.advice, finding.fix && [" with ", el("code", {}, finding.fix)]),
    finding.excused && el("p", {}, faint(`Excused${until}: `), finding.excused.reason),
  );
}

/** @param {Row} row */
function findingsSection(row) {
  const findings = findingsOfRow.get(row);
  return findings && section("Advisories", "advisories", lines(findings, findingView));
}

/** @param {URLSearchParams} query */
function findingsPage(query) {
  const box = el("input", { type: "search", "aria-label": "Search the findings", placeholder: "Package, GHSA or CVE" });
  box.value = query.get("q") ?? "";
  const list = el("div");
  const draw = () => {
    const wanted = box.value.trim().toLowerCase();
    const fits = (/** @type {AdvisoryFinding} */ finding) =>
      [title(finding), finding.id, finding.summary, ...finding.aliases].join(" ").toLowerCase().includes(wanted);
    const groups = [...groupBy(allFindings.filter(fits), findingGroup)].map(([name, findings]) =>
      section([FINDING_GROUPS[name], tag(findings.length.toLocaleString("en"))], name, lines(findings, findingView)),
    );
    refill(list, groups.length > 0 ? groups : el("p", {}, wanted ? "No finding fits." : "No advisory applies."));
  };
  box.addEventListener("input", () => {
    keepFilters("findings", { q: box.value });
    draw();
  });
  draw();
  const warning = (/** @type {string} */ gap) => el("p", { role: "note", class: "faint" }, `Warning: ${gap}.`);
  return [el("h1", {}, "Findings"), el("p", {}, report.audit?.headline), report.audit?.gaps.map(warning), box, list];
}
