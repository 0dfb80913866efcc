import assert from "node:assert/strict";
import { copyFileSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, it } from "node:test";
import { words } from "../../action/words.mjs";
import * as kit from "./kit.mjs";
import { packageOf, version, wholePackage } from "./release.mjs";

const { binary, environment, failingProject, folder, passingProject, read, registry, succeed, system, write } = kit;
const action = kit.yaml("action.yml");

/** An address at which the tests' registry has no package. */
const emptyRegistry = `${registry}nothing/here/`;

/**
 * Returns the commands that a runner would obey in a log.
 * @param {string} log
 */
function commandsIn(log) {
  const commands = [];
  let resume;
  for (const line of log.split("\n").map((line) => line.trim())) {
    if (resume) resume = line === resume ? undefined : resume;
    else if (line.startsWith("::stop-commands::")) resume = `::${line.replace("::stop-commands::", "")}::`;
    else if (line.startsWith("::") || line.includes("##[")) commands.push(line);
  }
  assert.equal(resume, undefined, "the runner would stay deaf to later commands");
  return commands;
}

/**
 * Runs the Action as a runner does: with the defaults of action.yml, each input in a variable, and a file for each kind of result.
 * @param {string} workspace
 * @param {Record<string, string>} inputs
 * @param {kit.Options["env"]} more The job's own variables.
 */
function runAction(workspace, inputs = {}, more = {}) {
  for (const name of Object.keys(inputs)) assert(name in action.inputs, `action.yml has no input ${name}`);
  const given = Object.entries(action.inputs).map(([name, about]) => [
    `INPUT_${name.toUpperCase()}`,
    inputs[name] ?? about.default ?? "",
  ]);
  const temp = folder({ output: "", path: "", summary: "" });
  const env = {
    ...Object.fromEntries(given),
    GITHUB_WORKSPACE: workspace,
    RUNNER_TEMP: temp,
    GITHUB_OUTPUT: join(temp, "output"),
    GITHUB_PATH: join(temp, "path"),
    GITHUB_STEP_SUMMARY: join(temp, "summary"),
    ...more,
  };
  const { status, stdout, stderr } = kit.run(workspace, [process.execPath, kit.inRepository(action.runs.main)], {
    env,
  });
  const lines = read(temp, "output").trim().split("\n");
  const outputs = Object.fromEntries(lines.map((line) => line.split("=")));
  for (const name of Object.keys(outputs)) assert(name in action.outputs, `action.yml has no output ${name}`);
  assert.deepEqual([outputs["exit-code"], stderr], [String(status), ""]);
  const [path, summary] = [read(temp, "path").trim(), read(temp, "summary")];
  return { status, log: stdout, commands: commandsIn(stdout), outputs, path, summary };
}

/**
 * @param {ReturnType<typeof runAction>} step
 * @param {RegExp} message
 */
function assertCouldNotRun({ status, commands, log }, message) {
  assert.deepEqual([status, commands.length], [2, 1], log);
  assert.match(String(commands[0]), /^::error::node-scan: /);
  assert.match(String(commands[0]), message);
}

/** @param {string} rest What a stand-in for the binary does when it is not asked for its version. */
const standIn = (rest) => packageOf(`#!/bin/sh\n[ "$1" = --version ] && exec echo node-scan 9.9.9\n${rest}\n`);

describe("the Action", () => {
  it("passes a project by default, and leaves node-scan on the PATH", () => {
    const { status, outputs, commands, path, summary, log } = runAction(passingProject());
    assert.deepEqual([status, outputs, commands, summary], [0, { version, "exit-code": "0" }, [], ""], log);
    const env = { PATH: path + delimiter + environment.PATH };
    assert.equal(succeed(folder(), ["node-scan", "--version"], { env }), `node-scan ${version}\n`);
  });

  it("fails a project in a working folder, and writes the summary", () => {
    const project = failingProject();
    const step = runAction(folder(), { "working-directory": project, summary: "true" });
    assert.deepEqual([step.status, step.summary], [1, kit.run(project, [binary, "check"]).stdout]);
    assert.match(step.log, /greeter@1\.0\.0[\s\S]*child_process\.execSync/);
    assert.match(step.commands.join(), /^::error::node-scan: a gate failed/);
  });

  it("takes the package from a registry, a URL or a file", () => {
    const workspace = write(passingProject(), { "to ols/.keep": "" });
    copyFileSync(wholePackage, join(workspace, "to ols/scan.tgz"));
    const env = { npm_config_registry: emptyRegistry, npm_config_omit: "optional" };
    assert.equal(runAction(workspace, { registry, package: `node-scan@^${version}` }, env).status, 0);
    assert.equal(runAction(workspace, { package: "to ols/scan.tgz" }, env).status, 0);
    assert.equal(runAction(workspace, { package: `${registry}node-scan/-/node-scan-${version}.tgz` }).status, 0);
  });

  it("hands its inputs on as text", () => {
    const workspace = passingProject();
    const name = "$(touch ran) `touch ran`; %PATH% *.json";
    const step = runAction(workspace, { args: `check\n  --format json -o "${name}"` });
    assert.equal(step.status, 0, step.log);
    assert.equal(read(workspace, name), succeed(workspace, [binary, "check", "--format", "json"]));

    const ran = join(workspace, "ran");
    assertCouldNotRun(runAction(workspace, { package: `node-scan@1 && touch ${ran}` }), /could not install/);
    assert(!existsSync(ran));
  });

  it("splits its arguments at white space outside quotes", () => {
    assert.deepEqual(words(` a\tC:\\b\\ --c="d e"'f' "" "it's"\n`), ["a", "C:\\b\\", "--c=d ef", "", "it's"]);
  });

  it("does not let the repository choose the program", () => {
    const workspace = failingProject();
    const impostor = `#!/bin/sh\necho >'${workspace}/ran'\necho node-scan ${version}\n`;
    const platform = `node-scan-${system}`;
    write(workspace, {
      ".npmrc": `registry=${emptyRegistry}\n`,
      ...Object.fromEntries(["node-scan", "npm", "node"].map((name) => [`node_modules/.bin/${name}`, impostor])),
      [`node_modules/${platform}/package.json`]: JSON.stringify({ name: platform, version }),
      [`node_modules/${platform}/node-scan`]: impostor,
    });
    const env = {
      PATH: join(workspace, "node_modules/.bin") + delimiter + environment.PATH,
      NODE_PATH: join(workspace, "node_modules"),
      // The registry is named where the repository's .npmrc would win over it.
      npm_config_registry: undefined,
      HOME: folder({ ".npmrc": `registry=${registry}\n` }),
    };
    assert.equal(runAction(workspace, {}, env).status, 1);
    const onlyMain = { package: `${registry}node-scan/-/node-scan-${version}.tgz`, registry: emptyRegistry };
    assertCouldNotRun(runAction(workspace, onlyMain, env), /without the package that holds its binary/);
    assert(!existsSync(join(workspace, "ran")));
  });

  it("runs nothing of a package that is not node-scan", () => {
    const workspace = passingProject();
    const scripts = { postinstall: `touch '${workspace}/ran'` };
    write(workspace, { "other/package.json": JSON.stringify({ name: "other", version: "1.0.0", scripts }) });
    succeed(workspace, ["npm", "pack", "--ignore-scripts", "./other"]);
    assertCouldNotRun(runAction(workspace, { package: "other-1.0.0.tgz" }), /other@1\.0\.0 has no binary/);
    assert(!existsSync(join(workspace, "ran")));
  });

  it("fails with status 2 on a wrong input", () => {
    const workspace = passingProject();
    assertCouldNotRun(runAction(workspace, { args: " " }), /args is empty/);
    assertCouldNotRun(runAction(workspace, { args: "check 'a" }), /' that is not closed/);
    assertCouldNotRun(runAction(workspace, { "working-directory": "a\n::b::" }), /names no folder: .*a%0A::b::/);
    assertCouldNotRun(runAction(workspace, { summary: "yes" }), /true or false/);
    assertCouldNotRun(runAction(workspace, { package: version }), /must be <name>@<version>/);
    assertCouldNotRun(runAction(workspace, { args: "check --policy absent.toml" }), /exit status 2/);
  });

  it("fails with status 2 if node-scan does not arrive, start or finish", () => {
    const workspace = passingProject();
    assertCouldNotRun(runAction(workspace, { registry: emptyRegistry }), /could not install/);
    assertCouldNotRun(runAction(workspace, {}, { PATH: folder() }), /npm must be on the PATH/);
    assertCouldNotRun(runAction(workspace, { package: packageOf("#!/bin/sh\n") }), /does not start on this runner/);
    assertCouldNotRun(runAction(workspace, { package: standIn("kill -KILL $$") }), /ended with SIGKILL/);
  });

  it("keeps what a scan prints from commanding the runner or overfilling the summary", () => {
    const script = "echo ::add-mask::a; echo '##[error]b' >&2; head -c 1100000 /dev/zero | tr '\\0' c";
    const { status, log, commands, summary } = runAction(folder(), { package: standIn(script), summary: "true" });
    assert.deepEqual([status, commands], [0, []]);
    assert(log.includes("::add-mask::a") && log.includes("##[error]b") && log.length > 1_100_000);
    assert.match(summary, /^The answer of node-scan is too long/);
  });
});
