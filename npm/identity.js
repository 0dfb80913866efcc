// The name and version under which this checkout is published. The version is Cargo's.
import { readFileSync } from "node:fs";

/** @param {string} path */
const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

/** The fields that the main package has in every release. */
export const template = JSON.parse(read("package.json"));

/** @type {string} */
export const name = template.name;

const found = /^version = "(.+)"/m.exec(read("../Cargo.toml"))?.[1];
if (!found) throw new Error("Cargo.toml states no version");
export const version = found;
