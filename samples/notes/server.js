const { render } = require("@sample/markdown");
const { parse } = require("@sample/query");
const { pad } = require("@sample/strings");
const { search } = require("./vendor/search.min.js");

function page(url, note) {
  const number = pad(parse(url).id, 4);
  return `${number} ${render(note)} ${search(url)}`;
}

// Nothing calls this any more.
function backup(notes) {
  return require("@sample/archive").pack(notes);
}

console.log(page(process.argv[2] ?? "?id=7&q=milk", "Buy [milk](shop)."));
