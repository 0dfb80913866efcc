#!/usr/bin/env node
// Starts the binary for this system. It is in the package, so there is no install script and no download.
import { spawn } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`node-scan: ${message}; build it for this system with cargo install`);
  process.exit(2);
}

const system = `${process.platform}-${process.arch}`;
const binary = fileURLToPath(new URL(`bin/${system}/node-scan`, import.meta.url));
if (!existsSync(binary))
  fail(`this package has no binary for ${system}, only for ${readdirSync(new URL("bin", import.meta.url)).join(", ")}`);

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
/** @type {NodeJS.Signals[]} */
const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
for (const signal of signals) process.on(signal, () => child.kill(signal));
child.on("error", (error) =>
  fail(`the binary does not start, perhaps for want of the libc that it was built with (${error.message})`),
);
child.on("exit", (status, signal) => {
  // A scan that was killed must not look like one that passed.
  process.exitCode = status ?? 2;
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
