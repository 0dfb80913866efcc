const assert = require('node:assert');
const { test } = require('node:test');
const { book } = require('../src/entries');

test('a negative amount is a debit', () => {
  assert.equal(book(-1).side, 'debit');
});
