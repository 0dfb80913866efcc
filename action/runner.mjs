// How the Action talks to GitHub's runner. The runner installs no dependencies for an Action, so using @actions/core would mean
// committing a bundle of it for these few lines.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { EOL } from "node:os";

/** GitHub drops the summary of a step that is larger than this. */
export const SUMMARY_BYTES = 1024 * 1024;

/**
 * Returns a variable that every runner sets.
 * @param {string} name
 */
export function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set, so this is not a GitHub runner`);
  return value;
}

/** @param {string} name */
export function input(name) {
  return (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();
}

/**
 * @param {string} name
 * @param {string | number} value A value of one line.
 */
export function setOutput(name, value) {
  appendFileSync(variable("GITHUB_OUTPUT"), `${name}=${value}${EOL}`);
}

/** @param {string} folder */
export function addToPath(folder) {
  appendFileSync(variable("GITHUB_PATH"), `${folder}${EOL}`);
}

/** @param {Buffer | string} markdown */
export function addToSummary(markdown) {
  appendFileSync(variable("GITHUB_STEP_SUMMARY"), markdown);
}

/** @param {string} message */
export function annotateError(message) {
  console.log(`::error::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/**
 * Does some work while the runner obeys no command in the log, because a scan prints text that the scanned packages chose.
 * @template T
 * @param {() => Promise<T>} work
 */
export async function withoutCommands(work) {
  const token = randomUUID();
  console.log(`::stop-commands::${token}`);
  try {
    return await work();
  } finally {
    console.log(`\n::${token}::`);
  }
}
