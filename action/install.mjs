// Installs node-scan where nothing in the scanned repository has a say: not its .npmrc, its lockfile or its node_modules.
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { delimiter, isAbsolute, join, relative, resolve, sep } from "node:path";
import { locate } from "../npm/locate.js";

// npm is a batch file on Windows, so a shell must start it. The command is therefore constant, and the inputs reach npm through
// package.json and the environment.
const COMMAND = "npm install --ignore-scripts --include=optional --workspaces=false --no-audit --no-fund";

/**
 * @param {string} folder
 * @param {string} path
 */
function holds(folder, path) {
  const real = (/** @type {string} */ given) => (existsSync(given) ? realpathSync(given) : given);
  return [relative(folder, path), relative(real(folder), real(path))].some(
    (way) => !isAbsolute(way) && way.split(sep)[0] !== "..",
  );
}

/**
 * Turns the input `package` into the value of a dependency.
 * @param {string} spec
 * @param {string} workspace
 */
function dependency(spec, workspace) {
  if (/^https?:\/\//.test(spec)) return spec;
  if (spec.endsWith(".tgz")) return `file:${resolve(workspace, spec)}`;
  if (/^(@[^@/]+\/)?[^@/]+@./.test(spec)) return `npm:${spec}`;
  throw new Error(`the input package must be <name>@<version>, or the URL or path of a .tgz, not '${spec}'`);
}

/**
 * Returns npm's environment. Workflows often put node_modules/.bin on the PATH, where a package could supply `npm` or `node`.
 * @param {string} registry
 * @param {string} workspace
 */
function environment(registry, workspace) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const changes = {
    PATH: folders.filter((folder) => isAbsolute(folder) && !holds(workspace, folder)).join(delimiter),
    // npm 12 takes a package from a URL only with this setting.
    NPM_CONFIG_ALLOW_REMOTE: "root",
    ...(registry && { NPM_CONFIG_REGISTRY: registry }),
  };
  // npm, like Windows, reads these names in any letter case.
  const kept = Object.entries(process.env).filter(([name]) => !(name.toUpperCase() in changes));
  return { ...Object.fromEntries(kept), ...changes };
}

/**
 * Returns the binary and its version. None of the package's JavaScript runs.
 * @param {{ spec: string, registry: string, workspace: string, temp: string }} options
 */
export function install({ spec, registry, workspace, temp }) {
  const dependencies = { "node-scan": dependency(spec, workspace) };
  const folder = mkdtempSync(join(temp, "node-scan-"));
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));

  const env = environment(registry, workspace);
  const npm = spawnSync(COMMAND, { shell: true, cwd: folder, env, stdio: ["ignore", 1, 1] });
  if (npm.status !== 0) {
    throw new Error(
      `npm could not install ${spec}; npm must be on the PATH, and the package must be published or be named by the inputs package and registry`,
    );
  }

  const binary = locate(join(folder, "node_modules", "node-scan"));
  // Node also looks for a missing package in NODE_PATH, which may lead into the repository.
  if (!holds(folder, binary)) throw new Error(`npm installed ${spec} without the package that holds its binary`);

  const answer = spawnSync(binary, ["--version"], { encoding: "utf8" });
  const version = answer.status === 0 && /^node-scan (\S+)/.exec(answer.stdout)?.[1];
  if (!version) throw new Error(`the binary in ${spec} does not start on this runner, or is not node-scan`);
  return { binary, version };
}
