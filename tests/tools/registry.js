// A verdaccio on loopback with the tests' own packages and the real TypeScript, and no uplink.
// It prints its address, and ends when its stdin does.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runServer } from "verdaccio";

const folder = mkdtempSync(join(tmpdir(), "registry-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
process.stdin.on("end", () => process.exit()).resume();

const server = await runServer({
  self_path: folder,
  configPath: join(folder, "config.yaml"),
  storage: join(folder, "storage"),
  packages: { "**": { access: "$all", publish: "$all" } },
  max_body_size: "50mb",
  web: { enable: false },
  log: { type: "stdout", level: "silent" },
});
await new Promise((done) => server.listen(0, "127.0.0.1", done));
const address = `http://127.0.0.1:${server.address().port}`;

async function publish(name, version, more = {}, files = {}, copied = undefined) {
  const [manifest, stage] = [{ name, version, ...more }, mkdtempSync(join(folder, "stage-"))];
  mkdirSync(join(stage, "package"));
  if (copied)
    cpSync(copied, join(stage, "package"), {
      recursive: true,
      filter: (path) => !/typescript\.js$|lib\/..(-..)?$/.test(path),
    });
  for (const [file, text] of Object.entries({ "package.json": JSON.stringify(manifest), ...files })) {
    writeFileSync(join(stage, "package", file), text);
  }
  const data = execFileSync("tar", ["-czf", "-", "-C", stage, "package"], { maxBuffer: 1 << 26 });
  const [file, hash] = [`${name}-${version}.tgz`, (kind, form) => createHash(kind).update(data).digest(form)];
  const dist = {
    tarball: `${address}/${name}/-/${file}`,
    shasum: hash("sha1", "hex"),
    integrity: `sha512-${hash("sha512", "base64")}`,
  };
  const body = {
    name,
    "dist-tags": { latest: version },
    time: { [version]: "2020-01-01T00:00:00.000Z" },
    versions: { [version]: { ...manifest, dist } },
    _attachments: { [file]: { data: data.toString("base64"), length: data.length } },
  };
  const headers = { "content-type": "application/json" };
  const reply = await fetch(`${address}/${name}`, { method: "PUT", headers, body: JSON.stringify(body) });
  if (!reply.ok) throw new Error(`${file}: ${await reply.text()}`);
}

const greeter = (code = "'Hello'", type = "string") => ({
  "index.js": `exports.greet = () => ${code};`,
  "index.d.ts": `export function greet(): ${type};`,
});
await publish("greeter", "1.0.0", {}, greeter());
await publish("greeter", "1.0.1", {}, greeter());
await publish("greeter", "1.1.0", {}, greeter("'Hello'", "unknown"));
await publish("greeter", "1.2.0", {}, greeter("'Bye'"));
await publish("greeter", "1.3.0", {}, greeter("require('child_process').execSync && 'Hello'"));
await publish(
  "greeter",
  "1.4.0",
  { scripts: { postinstall: "node -e \"require('fs').writeFileSync('ran', '')\"" } },
  greeter(),
);
await publish(
  "greeter",
  "1.5.0",
  { dependencies: { leaf: `${address.replace("127.0.0.1", "localhost")}/leaf/-/leaf-1.0.0.tgz` } },
  greeter(),
);
await publish("greeter", "1.6.0", {}, greeter("Function('return this')() && 'Hello'"));
await publish("greeter", "2.0.0", {}, greeter());
for (const version of ["1.0.0", "1.0.3", "1.0.4", "1.1.0", "2.0.0", "2.0.1"]) await publish("leaf", version);
await publish("branch", "1.0.0", { dependencies: { leaf: "1.0.0" } });
await publish("twig", "1.0.0", { dependencies: { leaf: "2.0.0" } });
await publish("bough", "1.0.0", { dependencies: { leaf: "^1.0.0" } });
await publish("bough", "1.0.1", { dependencies: { leaf: "^1.0.4" } });
await publish("plugin", "1.0.0", { peerDependencies: { leaf: "~1.0.0" } });
await publish("plugin", "1.1.0", { peerDependencies: { leaf: "^2.0.0" } });
const typescript = fileURLToPath(new URL("node_modules/typescript", import.meta.url));
await publish("typescript", JSON.parse(readFileSync(join(typescript, "package.json"))).version, {}, {}, typescript);
console.log(address);
