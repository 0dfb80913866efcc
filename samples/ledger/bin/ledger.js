#!/usr/bin/env node
const { parseArgs } = require('node:util');
const { book } = require('../src/entries');
const { save } = require('../src/store');

const { values } = parseArgs({
  options: {
    cents: { type: 'string', short: 'c' },
    currency: { type: 'string', default: 'EUR' },
  },
});
if (!values.cents) {
  console.error('--cents is required');
  process.exit(2);
}
save(book(Number(values.cents), { currency: values.currency }));
