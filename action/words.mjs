/**
 * Splits the input `args` at white space outside quotes. A backslash is an ordinary character, as Windows paths need.
 * @param {string} text
 */
export function words(text) {
  const found = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+|["']/g) ?? [];
  return found.map((word) => {
    if (word === '"' || word === "'") throw new Error(`the input args has a ${word} that is not closed`);
    return word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2");
  });
}
