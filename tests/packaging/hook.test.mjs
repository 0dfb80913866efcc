import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { failingProject, folder, inRepository, passingProject, read, registry, run, succeed, write } from "./kit.mjs";
import { version } from "./release.mjs";

const hooks = folder({ ".pre-commit-hooks.yaml": read(inRepository(".pre-commit-hooks.yaml")) });
succeed(hooks, ["sh", "-ec", "git init -q; git add .; git commit -qm hooks"]);
const rev = succeed(hooks, ["git", "rev-parse", "HEAD"]).trim();

/**
 * Sets a hook up in a project, and tries to commit the project.
 * @param {string} project
 * @param {object} hook
 */
function commit(project, hook, env = {}) {
  const config = { repos: [{ repo: hooks, rev, hooks: [{ language_version: "system", ...hook }] }] };
  write(project, { ".pre-commit-config.yaml": JSON.stringify(config), ".gitignore": "node_modules\n" });
  succeed(project, ["sh", "-ec", "git init -q; pre-commit install; git add ."]);
  const { status, stderr } = run(project, ["git", "commit", "-qm", "change"], { env });
  return { committed: status === 0, log: stderr };
}

describe("the pre-commit hook", () => {
  it("lets a project that passes be committed, with no Rust and whatever its .npmrc says", () => {
    const project = write(passingProject(), { ".npmrc": `registry=${registry}nothing/here/\n` });
    assert.equal(run(project, ["sh", "-c", "command -v cargo || command -v node-scan"]).stdout, "");
    // The registry is named where the project's .npmrc would win over it.
    const env = { npm_config_registry: undefined, HOME: folder({ ".npmrc": `registry=${registry}\n` }) };
    const { committed, log } = commit(project, { id: "node-scan-check" }, env);
    assert.match(log, /node-scan check\.+Passed/);
    assert(committed);
  });

  it("stops the commit of a project that fails, although the project has a node-scan of its own", () => {
    const project = write(failingProject(), { "node_modules/.bin/node-scan": "#!/bin/sh\n" });
    const PATH = `${project}/node_modules/.bin:${succeed(project, ["printenv", "PATH"]).trim()}`;
    const { committed, log } = commit(project, { id: "node-scan-check" }, { PATH });
    assert.match(log, /exit code: 1[\s\S]*greeter@1\.0\.0[\s\S]*child_process\.execSync/);
    assert(!committed);
  });

  it("audits with the arguments that it is given", () => {
    const args = [inRepository("samples/notes"), "--db", inRepository("samples/advisories")];
    const { committed, log } = commit(folder(), { id: "node-scan-audit", args });
    assert.match(log, /exit code: 1[\s\S]*SAMPLE-2026-1/);
    assert(!committed);
  });

  it("stops the commit if node-scan is not in the registry that it is given", () => {
    const additional_dependencies = [`--registry=${registry}nothing/here/`, `node-scan@${version}`];
    const { committed, log } = commit(passingProject(), { id: "node-scan-check", additional_dependencies });
    assert.match(log, /E404/);
    assert(!committed);
  });
});
