// The data of the page, as `report/mod.rs` serialises it.

interface ScanReport {
  title: string;
  files: number;
  capabilities: { name: string; phrase: string }[];
  packages: Row[];
  bundles: Bundle[];
}

interface PackageRef {
  name: string;
  version?: string;
  path: string;
  origin: "project" | "installed" | "bundled" | "locked" | "loose";
  scope: "runtime" | "optional" | "unknown" | "dev";
}

interface Row {
  package: PackageRef;
  license?: string;
  found: Evidence[];
  installedBy: { package: PackageRef; field?: string; wants?: string }[];
  dependents: string[];
  loaded?: Route;
  capabilities: { capability: string; evidence: Evidence[]; route: Route }[];
  diagnostics: Evidence[];
}

interface Place {
  path: string;
  line?: number;
  column?: number;
}

interface Evidence extends Place {
  bundle?: string;
  detail: string;
  arguments?: string[];
  confidence: number;
}

interface Route {
  chain?: {
    entrypoint: { path: string; reason: string; command?: string; own: boolean };
    hops: { from: string; line?: number; column?: number; how: string; to: string; sure: boolean }[];
  };
  hiddenByCount: number;
  hiddenBy?: Evidence[];
}

interface Bundle {
  path: string;
  bundler?: string;
  mapStatus?: string;
  owner?: number;
  holds: number[];
  modules: Module[];
}

interface Module {
  path: string;
  bytes?: number;
  from?: string;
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
