import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { binary, environment, folder, inRepository, run, succeed, system, write } from "./kit.mjs";
import { checkoutOf, release, systems, version, wholePackage } from "./release.mjs";

/** @param {string} name */
const tarball = (name) => join(release, "registry", `${name}-${version}.tgz`);

/** @param {string} path */
const manifest = (path) => JSON.parse(succeed(release, ["tar", "-xzOf", path, "package/package.json"]));

/** @param {string} path */
const files = (path) => succeed(release, ["tar", "-tzf", path]).replaceAll("package/", "").trim().split("\n").sort();

describe("packing", () => {
  it("gives the main package an exact optional dependency for each system, and no binary or script", () => {
    const main = manifest(tarball("node-scan"));
    assert.equal(main.version, version);
    assert.deepEqual(main.optionalDependencies, Object.fromEntries(systems.map((s) => [`node-scan-${s}`, version])));
    assert.equal(main.repository.url, "git+https://example.com/owner/repository.git");
    assert.deepEqual([main.scripts, main.dependencies], [undefined, undefined]);
    assert.deepEqual(files(tarball("node-scan")), ["LICENSE", "README.md", "launch.js", "locate.js", "package.json"]);
  });

  it("limits the package of a system to that system, with any libc", () => {
    for (const other of systems) {
      const path = tarball(`node-scan-${other}`);
      const { os, cpu, libc, scripts, bin } = manifest(path);
      assert.deepEqual([`${os}-${cpu}`, libc, scripts, bin], [other, undefined, undefined, undefined]);
      assert.deepEqual(files(path), ["LICENSE", other === "win32-x64" ? "node-scan.exe" : "node-scan", "package.json"]);
    }
  });

  it("gives the package that holds every binary no dependency", () => {
    assert.equal(manifest(wholePackage).optionalDependencies, undefined);
    const binaries = systems.map((other) => `bin/${other}/node-scan${other === "win32-x64" ? ".exe" : ""}`);
    assert.deepEqual(
      files(wholePackage).filter((file) => file.startsWith("bin/")),
      binaries.sort(),
    );
  });

  it("writes a checksum for each download", () => {
    const downloads = join(release, "downloads");
    const checked = succeed(downloads, ["sha256sum", "--check", "SHA256SUMS"]).trim().split("\n");
    assert.equal(checked.length, systems.length + 1);
    assert.equal(succeed(downloads, [`./node-scan-${system}`, "--version"]), `node-scan ${version}\n`);
  });

  it("has Cargo build this system's binary if it is given none", () => {
    const cargo = "#!/bin/sh\nmkdir -p target/release && echo built >target/release/node-scan\n";
    const checkout = write(checkoutOf("node-scan", "3.0.0"), { "stand-ins/cargo": cargo });
    const env = { PATH: `${checkout}/stand-ins:${environment.PATH}` };
    assert.equal(succeed(checkout, ["npm/pack"], { env }), "node-scan-3.0.0.tgz\n");
    const inside = `package/bin/${system}/node-scan`;
    assert.equal(succeed(checkout, ["tar", "-xzOf", "node-scan-3.0.0.tgz", inside]), "built\n");
  });

  it("refuses a wrong argument, and then writes nothing", () => {
    /** @type {[string[], RegExp][]} */
    const cases = [
      [[binary], /is not <platform>-<arch>=<binary>/],
      [["linux-x64-musl=full"], /is not <platform>-<arch>=<binary>/],
      [["linux-x64=absent"], /missing or empty: absent/],
      [["--split", "linux-x64=full", "darwin-x64=empty"], /missing or empty: empty/],
      [["linux-x64=full", "linux-x64=full"], /linux-x64 is named twice/],
    ];
    for (const [args, message] of cases) {
      const work = folder({ empty: "", full: "x" });
      const { status, stderr } = run(work, [inRepository("npm/pack"), ...args]);
      assert.match(stderr, message);
      assert.deepEqual([status, readdirSync(work).sort()], [2, ["empty", "full"]]);
    }
  });

  it("passes the trial that the release workflow runs on each system", () => {
    assert.match(succeed(release, [inRepository("tests/packaging/smoke"), "."]), /the packages and the hook work/);
  });
});
