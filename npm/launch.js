#!/usr/bin/env node
// Starts the binary for this system. The package manager brought it, so there is no install script and no download.
import { spawn } from "node:child_process";
import { dirname } from "node:path";
import { isatty } from "node:tty";
import { fileURLToPath } from "node:url";
import { locate } from "./locate.js";

/**
 * Ends with status 2. An uncaught error would give 1, which means that a gate ran and failed.
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`node-scan: ${message}`);
  process.exit(2);
}

/**
 * A terminal sends the signals of its keys to the binary too, and on Windows the console sends all of them.
 * The binary takes a second signal as an order to end without cleaning up, so those are not passed on.
 * @param {NodeJS.Signals} signal
 */
function reachesBinary(signal) {
  return process.platform === "win32" || (["SIGINT", "SIGQUIT"].includes(signal) && [0, 1, 2].some((fd) => isatty(fd)));
}

/** @param {string} binary */
function start(binary) {
  // The handlers come first, so that no signal can end the launcher and leave the binary running.
  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"]))
    process.on(signal, () => reachesBinary(signal) || child.kill(signal));

  const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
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
}

try {
  start(locate(dirname(fileURLToPath(import.meta.url))));
} catch (error) {
  fail(/** @type {Error} */ (error).message);
}
