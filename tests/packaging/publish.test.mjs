import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";
import { folder, registry, run, succeed, system, write } from "./kit.mjs";
import { checkoutOf, publish, published, systems, version } from "./release.mjs";

/**
 * Packs a script as a package of another name and version. The function that is returned publishes it.
 * @param {string} checkout
 */
function pack(checkout, script = "#!/bin/sh\necho started\n") {
  succeed(write(checkout, { script }), ["npm/pack", "--split", `${system}=script`]);
  return () => run(checkout, ["npm/publish", ".", registry]);
}

describe("publishing", () => {
  it("puts the main package last", () => {
    const order = published.stdout.trim().split("\n");
    assert.equal(order.pop(), `+ node-scan@${version}`);
    assert.deepEqual(order.sort(), systems.map((other) => `+ node-scan-${other}@${version}`).sort());
  });

  it("can be repeated", () => {
    const { status, stdout } = publish();
    assert.deepEqual([status, stdout.match(/is already published/g)?.length], [0, systems.length + 1]);
  });

  it("stops before the main package if a platform's package is missing or is someone else's", () => {
    const checkout = checkoutOf("taken", "1.0.0");
    const theirs = `taken-${system}-1.0.0.tgz`;
    const publishFirst = pack(checkout);
    succeed(checkout, ["npm", "publish", `./${theirs}`]);
    rmSync(join(checkout, theirs));
    assert.match(publishFirst().stderr, /1\.0\.0\.tgz is missing/);

    const { status, stderr } = pack(checkout, "other bytes")();
    assert.deepEqual([status, stderr], [2, `npm/publish: the registry has taken-${system}@1.0.0 with other bytes\n`]);
    assert.match(run(checkout, ["npm", "view", "taken"]).stderr, /E404/);
  });

  it("works under a scoped name, and tags a prerelease as next", () => {
    assert.equal(pack(checkoutOf("@team/scan", "2.0.0-rc.1"))().status, 0);
    const user = folder({ "package.json": "{}" });
    succeed(user, ["npm", "install", "--ignore-scripts", "@team/scan@next"]);
    assert.equal(succeed(user, ["node_modules/.bin/node-scan"]), "started\n");
  });
});
