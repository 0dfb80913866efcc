// Prints a package.json, or one of its fields, for the scripts in this folder.
import { name, template, version } from "./identity.js";

// The registry checks a package's provenance against this address, which only the release workflow knows.
const url = process.env.NODE_SCAN_REPOSITORY;
const release = { name, version, ...(url && { repository: { type: "git", url: `git+${url}.git` } }) };

// Yarn leaves a package in its zip unless it is told otherwise, and a binary cannot start from there.
const holdsBinary = { preferUnplugged: true };

/**
 * A Linux package has no `libc` field, because a released binary is static and so serves both glibc and musl.
 * @param {string} system
 */
function platformPackage(system) {
  const [os, cpu] = system.split("-");
  const description = `The ${system} binary of ${name}`;
  return { ...release, name: `${name}-${system}`, description, license: template.license, os: [os], cpu: [cpu] };
}

/** @param {string[]} systems */
function mainPackage(systems) {
  const optionalDependencies = Object.fromEntries(systems.map((system) => [`${name}-${system}`, version]));
  return { ...release, ...template, optionalDependencies };
}

/** @param {object} manifest */
const print = (manifest) => console.log(JSON.stringify(manifest, null, 2));

const [what, ...systems] = process.argv.slice(2);
if (what === "name") console.log(name);
else if (what === "version") console.log(version);
else if (what === "whole") print({ ...release, ...template, ...holdsBinary });
else if (what === "main") print(mainPackage(systems));
else if (what === "platform" && systems[0]) print({ ...platformPackage(systems[0]), ...holdsBinary });
else throw new Error("usage: manifest.js name | version | whole | main <system>... | platform <system>");
