// Holds an as-built record against its codebase, apart from the code that wrote it.
// node described.js <record> <codebase> [--load]
// With --load, Node also loads each module and its exports are compared. That runs the codebase.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";

const [record, codebase, load] = process.argv.slice(2);
const part = (name) => JSON.parse(readFileSync(resolve(record, name), "utf8"));
const counts = { cites: 0, quotes: 0, modules: 0, exports: 0, constants: 0, functions: 0, excused: 0 };
const faults = [];
const texts = new Map();

function lines(file) {
  if (!texts.has(file)) {
    const text = readFileSync(resolve(codebase, file), "utf8").replace(/^\uFEFF/, "");
    texts.set(file, text.split(/(?<=\n|\r(?!\n))/));
  }
  return texts.get(file);
}

function checkCites(value, key) {
  if (typeof value !== "object" || value === null || ["value", "default", "schema", "basis"].includes(key)) return;
  if (typeof value.file === "string" && "line" in value) {
    const place = `${value.file}:${value.line}`;
    const line = lines(value.file)[value.line - 1];
    counts.cites++;
    if (line === undefined) {
      faults.push(`${place} is past the end`);
    } else if (typeof value.text === "string") {
      const end = value.line + value.text.split(/\r|\n/).length;
      const start = lines(value.file)
        .slice(value.line - 1, end)
        .join("")
        .indexOf(value.text);
      counts.quotes++;
      if (start < 0 || start >= line.length) faults.push(`${place} lacks ${JSON.stringify(value.text)}`);
    } else if (value.kind === "throw" && !/throw|assert|ok|qual/.test(line)) {
      faults.push(`${place} throws nothing`);
    } else if (value.calls && value.calls !== "(anonymous)" && !line.includes(value.calls)) {
      faults.push(`${place} does not call ${value.calls}`);
    }
  }
  for (const [inner, field] of Object.entries(value)) checkCites(field, Array.isArray(value) ? key : inner);
}

async function checkExports(file, recorded, gaps) {
  const path = resolve(codebase, file);
  const isModule = /^(import|export)\b[^(]/m.test(lines(file).join(""));
  const loaded = isModule ? await import(pathToFileURL(path)) : createRequire(path)(path);
  const builtIn = typeof loaded === "function" ? ["length", "name", "prototype", "arguments", "caller", "super_"] : [];
  const isObject = Object(loaded) === loaded && !Array.isArray(loaded) && !(loaded instanceof RegExp);
  const names = isObject ? Object.getOwnPropertyNames(loaded) : [];
  const isOpen = gaps.some((gap) => gap.kind === "missing-export" && gap.detail.startsWith(`${file} `));
  counts.modules++;
  for (const name of names.filter((name) => ![...builtIn, "__esModule"].includes(name))) {
    if (recorded.some((it) => it.name === name)) continue;
    if (isOpen) counts.excused++;
    else faults.push(`${file} exports ${name}, which is not recorded`);
  }
  for (const it of recorded) {
    const isWhole = it.name === "module.exports" && !isModule;
    if (!isWhole && !(it.name in Object(loaded))) {
      if (!it.conditional) faults.push(`${file} does not export ${it.name}`);
      continue;
    }
    counts.exports++;
    if (it.kind === "other") continue;
    const value = isWhole ? loaded : loaded[it.name];
    if ("value" in it) {
      counts.constants++;
      if (!isDeepStrictEqual(JSON.parse(JSON.stringify(value ?? null)), it.value))
        faults.push(`${file}: ${it.name} has another value`);
    } else if (["function", "class"].includes(it.kind) && !it.conditional) {
      const isAsync = /^Async/.test(value?.constructor?.name);
      counts.functions++;
      if (typeof value !== "function" || (it.async ?? isAsync) !== isAsync)
        faults.push(`${file}: ${it.name} is no such function`);
    }
  }
}

for (const piece of [...part("pieces.json").pieces, ...part("record.json").parts]) {
  const digest = createHash("sha256").update(readFileSync(resolve(record, piece.path)));
  if (digest.digest("hex") !== piece.sha256) faults.push(`${piece.path} has another digest`);
}
for (const name of ["record", "interfaces", "behaviors", "architecture", "tests-and-gaps", "strings"]) {
  checkCites(part(`${name}.json`), name);
}
if (load) {
  const [{ exports }, { parts }, { gaps }] = ["interfaces.json", "architecture.json", "tests-and-gaps.json"].map(part);
  // Scripts and examples do their work on loading.
  const isLibrary = (file) =>
    /\.[cm]?js$/.test(file) &&
    !/(^|\/)(\.|bin\b|build\/|examples?\/|scripts\/|benchmarks?\/|integration\/|docs\/|eslint\.config)/.test(file);
  for (const file of parts.flatMap((it) => it.files).filter(isLibrary)) {
    const recorded = exports.filter((it) => it.file === file);
    await checkExports(file, recorded, gaps).catch((error) =>
      faults.push(`${file} does not load: ${error.code ?? error}`),
    );
  }
}
process.stdout.write(`${JSON.stringify({ ...counts, faults })}\n`, () => process.exit(0));
