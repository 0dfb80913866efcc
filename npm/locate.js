// Finds this system's binary for an installed package. The launcher and the GitHub Action both use it.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const system = `${process.platform}-${process.arch}`;
const file = process.platform === "win32" ? "node-scan.exe" : "node-scan";

/**
 * @param {string} folder
 * @returns {{ name: string, version: string, optionalDependencies?: Record<string, string> }}
 */
const manifestIn = (folder) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/**
 * Returns the folder of the optional package that holds this system's binary.
 * @param {string} folder
 */
function platformPackage(folder) {
  const { name, version, optionalDependencies = {} } = manifestIn(folder);
  const wanted = `${name}-${system}`;
  if (!(wanted in optionalDependencies)) {
    const inside = existsSync(join(folder, "bin")) ? readdirSync(join(folder, "bin"), { withFileTypes: true }) : [];
    const others = [
      ...inside.filter((entry) => entry.isDirectory()).map((entry) => entry.name),
      ...Object.keys(optionalDependencies).flatMap((other) => other.split(`${name}-`).slice(1)),
    ];
    const only = others.length > 0 ? `, only for ${others.join(", ")}` : "";
    throw new Error(`${name}@${version} has no binary for ${system}${only}; build one with cargo install`);
  }

  let found;
  try {
    found = dirname(createRequire(join(folder, "package.json")).resolve(`${wanted}/package.json`));
  } catch {
    throw new Error(
      `the optional package ${wanted}@${version}, which holds the binary, is not installed; ` +
        `install ${name} again on this system, with optional dependencies (npm install --include=optional)`,
    );
  }
  const other = manifestIn(found).version;
  if (other !== version) throw new Error(`${wanted} is installed in version ${other}, but ${name} needs ${version}`);
  return found;
}

/**
 * Returns the binary's path, or throws an error that tells a user what to do.
 * @param {string} folder The absolute path of the main package.
 */
export function locate(folder) {
  const inside = join(folder, "bin", system, file);
  const binary = existsSync(inside) ? inside : join(platformPackage(folder), file);
  // The system would run an empty file as a shell script, which succeeds, and so every gate would pass.
  if (!statSync(binary, { throwIfNoEntry: false })?.size)
    throw new Error(`${binary} is missing or empty; install the package again`);
  return binary;
}
