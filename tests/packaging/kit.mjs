// A user's machine in a temporary folder: it has no Rust, no node-scan, and no registry but one on loopback.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const { NODE_SCAN, PYTHON_TOOLS, PATH = "" } = process.env;
assert(NODE_SCAN && PYTHON_TOOLS, "start the tests with tests/packaging/run");

export const binary = NODE_SCAN;
export const python = join(PYTHON_TOOLS, "python");
export const system = `${process.platform}-${process.arch}`;

/** @param {string} path */
export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** @param {string[]} path */
export const read = (...path) => fs.readFileSync(join(...path), "utf8");

const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "packaging-")));
process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true }));

/**
 * Writes files into a folder. One that starts with `#!` is executable.
 * @param {string} into
 * @param {Record<string, string>} files
 */
export function write(into, files) {
  for (const [path, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(into, path)), { recursive: true });
    fs.writeFileSync(join(into, path), text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  return into;
}

/** Makes a new folder with these files. */
export const folder = (files = {}) => write(fs.mkdtempSync(join(scratch, "f-")), files);

/** Returns a folder with a link to each program on the PATH, except for Rust's and node-scan itself. */
function programsWithoutRust() {
  const links = folder();
  const seen = new Set(["cargo", "rustc", "rustup", "node-scan"]);
  const places = PATH.split(delimiter).filter((place) => fs.existsSync(place));
  const programs = places.flatMap((place) => fs.readdirSync(place).map((name) => ({ place, name })));
  // A version manager's stand-ins for Node and npm would not find their settings in the new home folder.
  const beside = ["node", "npm", "npx"].map((name) => ({ place: dirname(process.execPath), name }));
  const first = beside.filter(({ place, name }) => fs.existsSync(join(place, name)));
  for (const { place, name } of [...first, { place: String(PYTHON_TOOLS), name: "pre-commit" }, ...programs]) {
    if (!seen.has(name)) fs.symlinkSync(resolve(place, name), join(links, name));
    seen.add(name);
  }
  return links;
}

/** Starts a registry without an uplink, and returns its address. It ends when this process does. */
async function startRegistry() {
  const server = spawn(process.execPath, [inRepository("tests/tools/registry.js")], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines = createInterface(server.stdout);
  const [address] = await Promise.race([once(lines, "line"), once(lines, "close")]);
  assert(address, "the registry did not start");
  // Neither the server nor its pipes may keep this process alive.
  for (const handle of /** @type {any[]} */ ([server, server.stdin, server.stdout])) handle.unref();
  return `${address}/`;
}

export const registry = await startRegistry();

/** The whole environment of the programs that the tests start. */
export const environment = {
  PATH: programsWithoutRust(),
  // npm publishes only with a token, although this registry asks for none.
  HOME: folder({ ".npmrc": `${registry.replace("http:", "")}:_authToken=none\n` }),
  TMPDIR: folder(),
  npm_config_registry: registry,
  // If a mistake sent npm to its default registry, the request would end at ours, which is no proxy.
  npm_config_https_proxy: registry,
  npm_config_noproxy: "127.0.0.1",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

/** @typedef {{ env?: Record<string, string | undefined>, input?: string }} Options */

/**
 * Runs a command in a folder, and returns how it ended.
 * @param {string} cwd
 * @param {string[]} command
 * @param {Options} options
 */
export function run(cwd, [program = "", ...args], { env, input } = {}) {
  const limits = { timeout: 600_000, maxBuffer: 1 << 26 };
  const ended = spawnSync(program, args, { cwd, env: { ...environment, ...env }, input, encoding: "utf8", ...limits });
  assert.ifError(ended.error);
  return { status: ended.status, signal: ended.signal, stdout: ended.stdout, stderr: ended.stderr };
}

/**
 * Runs a command that must succeed, and returns its stdout.
 * @param {Parameters<typeof run>} call
 */
export function succeed(...call) {
  const { status, stdout, stderr } = run(...call);
  assert.equal(status, 0, `${call[1].join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

/**
 * Reads a YAML file of the repository.
 * @param {string} path
 * @returns {any}
 */
export function yaml(path) {
  const convert = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)";
  return JSON.parse(succeed(scratch, [python, "-c", convert], { input: read(inRepository(path)) }));
}

/**
 * Makes a project with a dependency that starts a process.
 * @param {string} denied The capability that its policy denies.
 */
function project(denied) {
  return folder({
    "package.json": '{"name": "app", "version": "1.0.0", "main": "index.js", "dependencies": {"greeter": "1.0.0"}}',
    "index.js": 'require("greeter");',
    "node_modules/greeter/package.json": '{"name": "greeter", "version": "1.0.0"}',
    "node_modules/greeter/index.js": 'require("child_process").execSync("whoami");',
    "node-scan.toml": `version = 1\n[[deny]]\ncapability = "${denied}"\n`,
  });
}

export const passingProject = () => project("eval");
export const failingProject = () => project("child-process");
