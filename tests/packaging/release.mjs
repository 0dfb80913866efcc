// Makes and publishes a release with the release workflow's own steps. This system gets the real binary, and the others a stand-in.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { binary, folder, inRepository, read, registry, run, succeed, system, write, yaml } from "./kit.mjs";

export const workflow = yaml(".github/workflows/release.yml");

/** @type {string[]} */
export const systems = workflow.jobs.build.strategy.matrix.include.map((/** @type {any} */ row) => row.system);

/** The version that Cargo gave to the binary. */
export const version = succeed(folder(), [binary, "--version"]).trim().replace("node-scan ", "");

/**
 * Runs the script of a step as a runner does.
 * @param {string} job
 * @param {string} id
 * @param {Record<string, string>} env
 */
export function runStep(job, id, env) {
  const step = workflow.jobs[job].steps.find((/** @type {any} */ step) => step.id === id);
  return run(inRepository(""), ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.run], { env });
}

/**
 * Makes a checkout that has just enough to pack and publish, under another name or version.
 * @param {string} name
 * @param {string} version
 */
export function checkoutOf(name, version) {
  const copy = folder({ "Cargo.toml": `[package]\nversion = "${version}"\n`, "README.md": name, LICENSE: "MIT" });
  cpSync(inRepository("npm"), join(copy, "npm"), { recursive: true });
  return write(copy, { "npm/package.json": JSON.stringify({ ...JSON.parse(read(copy, "npm/package.json")), name }) });
}

/**
 * Packs a script in place of this system's binary, and returns the path of the package.
 * @param {string} script
 */
export function packageOf(script) {
  const work = folder({ script });
  return join(work, succeed(work, [inRepository("npm/pack"), `${system}=script`]).trim());
}

const temp = folder({ output: "" });
for (const other of systems)
  write(temp, { [`binaries/${other}/node-scan${other.startsWith("win32") ? ".exe" : ""}`]: `built for ${other}` });
// A debug build is mostly symbols, which would take a long time to compress.
succeed(temp, ["strip", "-o", `binaries/${system}/node-scan`, binary]);
// GitHub's artifacts lose the permission to execute.
succeed(temp, ["chmod", "644", `binaries/${system}/node-scan`]);

const packed = runStep("pack", "pack", {
  RUNNER_TEMP: temp,
  GITHUB_OUTPUT: join(temp, "output"),
  GITHUB_SERVER_URL: "https://example.com",
  GITHUB_REPOSITORY: "owner/repository",
});
assert.equal(packed.status, 0, packed.stderr);

/** The folder that npm/release wrote. */
export const release = join(temp, "release");

/** The package that holds every binary, by the name that the step gave as its output. */
export const wholePackage = join(release, "downloads", read(temp, "output").trim().replace("package=", ""));

export const publish = () => runStep("publish-npm", "publish", { RUNNER_TEMP: temp, REGISTRY: registry });
export const published = publish();
assert.equal(published.status, 0, published.stderr);
