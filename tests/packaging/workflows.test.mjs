// What the linters cannot know about the workflows, and the copies of what Cargo.toml says.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { inRepository, read, yaml } from "./kit.mjs";
import { runStep, systems, version, workflow } from "./release.mjs";

/**
 * Returns every job that must succeed before the given one starts.
 * @param {string} job
 * @returns {string[]}
 */
const before = (job) => [workflow.jobs[job].needs ?? []].flat().flatMap((other) => [other, ...before(other)]);

describe("the workflows", () => {
  it("accept only the tag of Cargo's version", () => {
    assert.equal(runStep("version", "compare", { GITHUB_REF_NAME: `v${version}` }).status, 0);
    const { status, stdout } = runStep("version", "compare", { GITHUB_REF_NAME: `v${version}0` });
    assert.deepEqual([status, stdout.startsWith("::error::")], [1, true]);
  });

  it("give secrets and the right to write only to a pushed tag that has passed every other job", () => {
    const jobs = Object.keys(workflow.jobs);
    const trusted = jobs.filter((job) => /"write"|secrets/.test(JSON.stringify(workflow.jobs[job])));
    assert.deepEqual([trusted, workflow.permissions], [["publish-npm", "publish-github"], {}]);
    for (const job of trusted) {
      assert.match(workflow.jobs[job].if, /^github.event_name == 'push' && github.ref_type == 'tag'( && [^|(]+)?$/);
      assert.deepEqual(new Set([...before(job), ...trusted]), new Set(jobs));
    }
  });

  it("build the systems that the manual lists", () => {
    const rows = read(inRepository("docs/install.md")).matchAll(/^\| `node-scan-(\w+-\w+)` \| `([\w-]+)`/gm);
    const targets = workflow.jobs.build.strategy.matrix.include.map((/** @type {any} */ row) => row.target);
    assert.deepEqual(
      [...rows].map(([, system, target]) => [system, target]),
      systems.map((system, at) => [system, targets[at]]),
    );
  });

  it("use the Rust that Cargo.toml asks for", () => {
    const wanted = /^rust-version = "(.+)"/m.exec(read(inRepository("Cargo.toml")))?.[1];
    const { linux, portable } = yaml(".github/workflows/test.yml").jobs;
    assert.deepEqual(
      [linux.container.image, portable.env.RUSTUP_TOOLCHAIN, workflow.jobs.build.env.RUSTUP_TOOLCHAIN],
      [`rust:${wanted}-bookworm`, wanted, wanted],
    );
  });

  it("release the version that the hooks install", () => {
    const { name } = JSON.parse(read(inRepository("npm/package.json")));
    const pins = yaml(".pre-commit-hooks.yaml").map((/** @type {any} */ hook) => hook.additional_dependencies.at(-1));
    assert.deepEqual(new Set(pins), new Set([`${name}@${version}`]));
  });
});
