// The GitHub Action: it installs node-scan, runs it once, and ends with its exit status.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { name, version } from "../npm/identity.js";
import { install } from "./install.mjs";
import * as runner from "./runner.mjs";
import { words } from "./words.mjs";

/** @param {string} workspace */
function readInputs(workspace) {
  const args = words(runner.input("args"));
  if (args.length === 0) throw new Error("the input args is empty");

  const cwd = resolve(workspace, runner.input("working-directory"));
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`the input working-directory names no folder: ${cwd}`);

  const summary = runner.input("summary").toLowerCase() || "false";
  if (summary !== "true" && summary !== "false") throw new Error("the input summary must be true or false");

  const spec = runner.input("package") || `${name}@${version}`;
  return { args, cwd, summary: summary === "true", spec, registry: runner.input("registry") };
}

/**
 * Runs the binary and returns its exit status.
 * @param {string} binary
 * @param {{ args: string[], cwd: string, summary: boolean }} inputs
 * @returns {Promise<number>}
 */
async function run(binary, { args, cwd, summary }) {
  const child = spawn(binary, args, { cwd, stdio: ["ignore", "pipe", "pipe"] });
  // Both streams go to stdout, because only there do they keep their place between the lines of `withoutCommands`.
  for (const stream of [child.stdout, child.stderr]) stream.pipe(process.stdout, { end: false });

  /** @type {Buffer[]} */
  const kept = [];
  let bytes = 0;
  child.stdout.on("data", (chunk) => {
    bytes += chunk.length;
    if (summary && bytes <= runner.SUMMARY_BYTES) kept.push(chunk);
  });

  const [status, signal] = await once(child, "close");
  if (summary) {
    const tooLong = "The answer of node-scan is too long for a summary. It is in the log of the step.\n";
    runner.addToSummary(bytes <= runner.SUMMARY_BYTES ? Buffer.concat(kept) : tooLong);
  }
  if (status !== 0 && status !== 1) throw new Error(`the command ended with ${signal ?? `exit status ${status}`}`);
  return status;
}

async function main() {
  const workspace = runner.variable("GITHUB_WORKSPACE");
  const inputs = readInputs(workspace);
  const installed = install({ ...inputs, workspace, temp: runner.variable("RUNNER_TEMP") });
  runner.setOutput("version", installed.version);
  runner.addToPath(dirname(installed.binary));
  return run(installed.binary, inputs);
}

// The step fails unless the binary itself says that all is well.
process.exitCode = 2;
try {
  process.exitCode = await runner.withoutCommands(main);
  if (process.exitCode === 1) runner.annotateError("node-scan: a gate failed; the log of this step says why");
} catch (error) {
  runner.annotateError(`node-scan: ${/** @type {Error} */ (error).message}`);
}
runner.setOutput("exit-code", process.exitCode);
