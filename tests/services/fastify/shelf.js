import { EventEmitter } from "node:events";

/** @typedef {{ title: string, year: number }} Book */

export class Shelf extends EventEmitter {
  /** @type {Map<number, Book>} */
  #books = new Map();

  /** @param {Book} book */
  add(book) {
    this.#books.set(this.#books.size + 1, book);
    this.emit("added", book);
    return this.#books.size;
  }

  /** @param {number} id */
  find(id) {
    return this.#books.get(id);
  }

  get titles() {
    return [...this.#books.values()].map((book) => book.title);
  }
}

/**
 * Nothing calls this.
 * @param {string} folder
 */
export async function archive(folder) {
  const { execa } = await import("execa");
  await execa("tar", ["cf", "shelf.tar", folder]);
}
