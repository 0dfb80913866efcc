// The data of the page, as `report/data.rs` serialises it, and the types that the scripts share.

interface ScanReport {
  title: string;
  files: number;
  filtered: boolean;
  capabilities: { name: string; phrase: string }[];
  packages: Row[];
  absent: Absent[];
  bundles: Bundle[];
  steps: Step[];
  reach?: { entries: { path: string; export?: string }[]; openings: Opening[]; cutShort?: boolean };
  audit?: { headline: string; gaps: string[]; findings: AdvisoryFinding[] };
}

/** An advisory that applies to one copy of a package. */
interface AdvisoryFinding extends PackageRef {
  id: string;
  aliases: string[];
  summary: string;
  rating: string;
  malicious?: boolean;
  uncertain?: boolean;
  doubtWords?: string;
  reach: Reach;
  functions?: FunctionState[];
  functionsNotFound?: string[];
  mentioned: FunctionState[];
  steps?: Call[];
  installedBy: { package: PackageRef }[];
  advice: string;
  fix?: string;
  excused?: { reason: string; expires?: string };
  row?: number;
}

interface FunctionState {
  name: string;
  state: Reach;
}

type Reach = "called" | "possible" | "unknown" | "unreached" | "not-loaded";

interface Opening extends Place {
  state: Reach;
  kind: "load" | "evaluate" | "not-analysed";
}

/** One hop of a path of calls. */
interface Call {
  place: string;
  words: string;
  known: boolean;
}

interface PackageRef {
  name: string;
  version?: string;
  versions?: string[];
  path: string;
  /** Only the rows that the page makes of `ScanReport.absent` are `absent`. */
  origin: "project" | "installed" | "bundled" | "locked" | "loose" | "absent";
  scope: "runtime" | "optional" | "unknown" | "dev";
}

interface Row {
  package: PackageRef;
  license?: string;
  found: Evidence[];
  installer?: Dependency;
  neededBy: number[];
  loaded?: Route;
  capabilities: Proof[];
  diagnostics: Evidence[];
  reach?: Reach;
  calls?: Call[];
}

interface Dependency {
  row: number;
  field: string;
  wants?: string;
}

interface Absent {
  name: string;
  scope: PackageRef["scope"];
  wantedBy: Dependency[];
}

interface Proof {
  capability: string;
  evidence: Evidence[];
  onlyInTests?: boolean;
  route: Route;
  calls?: Call[];
}

interface Place {
  path: string;
  line?: number;
  column?: number;
}

interface Evidence extends Place {
  inPackage?: string;
  bundle?: string;
  detail: string;
  arguments?: string[];
  confidence: number;
  code?: string;
  inTests?: boolean;
  reach?: Reach;
}

interface Route {
  step?: number;
  hiddenByCount: number;
  hiddenBy?: Evidence[];
}

type Step = { package?: number } & (
  | { entrypoint: { path: string; reason: string; command?: string; own: boolean } }
  | { previous: number; hop: { from: string; line?: number; column?: number; how: string; to: string; sure: boolean } }
);

interface Bundle {
  path: string;
  bundler?: string;
  mapStatus?: string;
  isObfuscated?: boolean;
  owner?: number;
  holds: number[];
  capabilities: string[];
  modules: Module[];
  bytes?: number;
  accountedShare?: number;
  recognised?: { package: number; bytes: number; capabilities: string[] }[];
}

interface Module {
  path: string;
  bytes?: number;
  from?: string;
  package?: number;
  capabilities: string[];
}

/** What an element can hold. A string always becomes text. */
type Child = Node | string | false | undefined | Child[];

/** A rectangle, in per cent of the one around it. */
interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

interface Finding {
  capability: string;
  evidence: Evidence;
}

/** A cell of the matrix. A package whose code was not there at all has no findings in its last column. */
interface Cell {
  findings: number;
  reach?: Reach;
  onlyInTests?: boolean;
}

/** The state of the matrix's controls, apart from the search. */
interface Filter {
  scope: string;
  origin: string;
  showsAll: boolean;
  hidesTests: boolean;
  reach: string;
  columns: Set<string>;
}

interface Search {
  /** What the user typed. */
  text: string;
  /** A pattern for each term, to test the lines of an index with. */
  terms: RegExp[];
  /** Finds any of the terms in a text that is shown. */
  marks?: RegExp;
}

/** Something by which a package or bundle can be found: its texts, one on each line, and how to show it. */
interface Fact {
  text: string;
  draw: () => Child;
}

interface SearchIndex {
  name: string;
  facts: Fact[];
  /** The name and the texts of all facts. */
  all: string;
}

/** How the user left a page. The lists follow the order of the page's elements. */
interface Visit {
  scroll: number;
  /** How many items each paged list showed. */
  lengths: number[];
  /** Whether each `<details>` was open. */
  open: boolean[];
  /** The index of the link that had the focus, or -1. */
  focus: number;
}
