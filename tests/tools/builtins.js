// Prints, as JSON, each built-in module of the Node that runs it with the names of its functions and objects.

import { builtinModules, createRequire } from "node:module";

const require = createRequire(import.meta.url);

/**
 * Returns the members of a module that are not plain data. An accessor counts, because reading it may do anything.
 * @param {string} name
 * @returns {string[]}
 */
function membersOf(name) {
  const descriptors = Object.entries(Object.getOwnPropertyDescriptors(require(name)));
  const isData = (/** @type {PropertyDescriptor} */ { get, value }) => !get && Object(value) !== value;
  return descriptors.filter(([key, descriptor]) => key !== "prototype" && !isData(descriptor)).map(([key]) => key);
}

const names = builtinModules.map((name) => (name.startsWith("node:") ? name : `node:${name}`));
console.log(JSON.stringify(Object.fromEntries(names.map((name) => [name, membersOf(name)]))));
