import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import * as kit from "./kit.mjs";
import { packageOf, version, wholePackage } from "./release.mjs";

const { binary, folder, inRepository, run, succeed, system, write } = kit;
const launcher = "node_modules/.bin/node-scan";
// From version 12, npm prints a notice of its own on stderr.
const npx = ["npx", "--loglevel=warn", "--offline", "--no", "--", "node-scan"];
const platformFolder = `node_modules/node-scan-${system}`;

/** @param {string[]} args */
function install(...args) {
  const user = folder({ "package.json": "{}" });
  succeed(user, ["npm", "install", "--ignore-scripts", ...args]);
  return user;
}

/** @param {string} user */
const packagesOf = (user) => readdirSync(join(user, "node_modules")).filter((name) => !name.startsWith("."));

/**
 * Asserts that a command gives the binary's own bytes and exit status, in a pass, a failed gate and an error.
 * @param {string} user
 * @param {string[]} command
 */
function assertActsLikeBinary(user, command) {
  const broken = folder({ "a b;$c/index.js": "function (" });
  const input = succeed(user, [binary, "--quiet", kit.failingProject()]);
  /** @type {[number, string[]][]} */
  const cases = [
    [0, ["why", "greeter", "-"]],
    [1, [join(broken, "a b;$c"), "--strict", "--quiet"]],
    [2, ["absent"]],
  ];
  for (const [status, args] of cases) {
    const options = status === 0 ? { input } : {};
    const expected = run(user, [binary, ...args], options);
    assert.equal(expected.status, status);
    assert.deepEqual(run(user, [...command, ...args], options), expected);
  }
}

/**
 * @param {string} user
 * @param {RegExp} message
 */
function assertRefuses(user, message) {
  const { status, stdout, stderr } = run(user, [launcher, "--version"]);
  assert.match(stderr, message);
  assert.deepEqual([status, stdout, stderr.trim().split("\n").length], [2, "", 1]);
}

describe("the npm package", () => {
  const user = install(`node-scan@${version}`);

  it("brings only this system's package, and acts like the binary", () => {
    assert.deepEqual(packagesOf(user), ["node-scan", `node-scan-${system}`]);
    assertActsLikeBinary(user, npx);
  });

  it("brings another system's package from the same lockfile", () => {
    const files = ["package.json", "package-lock.json"].map((file) => [file, kit.read(user, file)]);
    const elsewhere = folder(Object.fromEntries(files));
    succeed(elsewhere, ["npm", "ci", "--ignore-scripts", "--os=win32", "--cpu=x64"]);
    assert.deepEqual(packagesOf(elsewhere), ["node-scan", "node-scan-win32-x64"]);
    assertRefuses(elsewhere, /install node-scan again on this system/);
  });

  it("installs offline from the file that holds the binaries", () => {
    const offline = install("--offline", wholePackage);
    assert.deepEqual(packagesOf(offline), ["node-scan"]);
    assertActsLikeBinary(offline, npx);
  });

  it("works under Yarn's Plug'n'Play", () => {
    const yarn = ["node", inRepository("tests/tools/node_modules/@yarnpkg/cli-dist/bin/yarn.js")];
    const settings = {
      npmRegistryServer: kit.registry,
      unsafeHttpWhitelist: ["127.0.0.1"],
      npmMinimalAgeGate: 0,
      enableScripts: false,
      enableTelemetry: false,
    };
    const project = folder({ "package.json": "{}", "yarn.lock": "", ".yarnrc.yml": JSON.stringify(settings) });
    succeed(project, [...yarn, "add", `node-scan@${version}`]);
    assert.equal(succeed(project, [...yarn, "node-scan", "--version"]), `node-scan ${version}\n`);
  });

  it("says so if the optional package is left out", () => {
    const message = new RegExp(`optional package node-scan-${system}@${version}.* not installed.*--include=optional`);
    assertRefuses(install("--omit=optional", `node-scan@${version}`), message);
  });

  it("says so if it has no binary for this system", () => {
    for (const flags of [[], ["--split"]]) {
      const work = folder({ script: "x" });
      succeed(work, [inRepository("npm/pack"), ...flags, "aix-ppc64=script"]);
      const installed = install("--offline", join(work, `node-scan-${version}.tgz`));
      assertRefuses(installed, new RegExp(`no binary for ${system}, only for aix-ppc64;`));
    }
  });

  it("does not pass with a binary that cannot start, is empty, or has another version", () => {
    const damaged = install(`node-scan@${version}`);
    chmodSync(join(damaged, platformFolder, "node-scan"), 0o644);
    assertRefuses(damaged, /does not start.*EACCES/);
    chmodSync(join(damaged, platformFolder, "node-scan"), 0o755);
    assertRefuses(write(damaged, { [`${platformFolder}/node-scan`]: "" }), /is missing or empty/);
    assertRefuses(write(damaged, { [`${platformFolder}/package.json`]: '{"version": "0.0.1"}' }), /in version 0\.0\.1/);
  });

  for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
    it(`ends the binary with ${signal}, and then ends by it too`, { timeout: 300_000 }, async () => {
      const child = spawn(launcher, ["validate", "-"], { cwd: user, env: kit.environment });
      // The write is larger than a pipe, so it ends only once the binary runs and reads. The binary then waits for more.
      await new Promise((done) => child.stdin.write(" ".repeat(1 << 22), done));
      child.stderr.resume();
      // Node closes stdin when the launcher ends. A binary that lived on would then print its answer.
      let output = "";
      child.stdout.on("data", (chunk) => {
        output += chunk;
      });
      child.kill(signal);
      assert.deepEqual([await once(child, "close"), output], [[null, signal], ""]);
    });
  }

  it("ends by the signal that killed the binary", () => {
    const killed = install(packageOf("#!/bin/sh\nkill -KILL $$\n"));
    assert.equal(run(killed, [launcher]).signal, "SIGKILL");
  });

  it("lets Ctrl-C on a terminal reach the binary only once", () => {
    // The launcher is held until the first signal has arrived, because the system would merge two that come together.
    const counter = `#!/usr/bin/env node
      let count = 0;
      process.on("SIGINT", () => {
        if (count++ > 0) return;
        process.kill(process.ppid, "SIGCONT");
        setTimeout(() => process.exit(10 + count), 1000);
      });
      process.kill(process.ppid, "SIGSTOP");
      setInterval(() => {}, 1000);
      console.log("ready");`;
    const terminal = [
      "import os, pty, sys",
      "pid, terminal = pty.fork()",
      "if pid == 0: os.execv(sys.argv[1], sys.argv[1:])",
      "os.read(terminal, 100)",
      "os.write(terminal, b'\\x03')",
      "sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))",
    ].join("\n");
    assert.equal(run(install(packageOf(counter)), [kit.python, "-c", terminal, launcher]).status, 11);
  });
});
