const MAX_CENTS = 100 * 10_000;
const CURRENCIES = ['EUR', 'USD'];

function check(cents) {
  if (cents > MAX_CENTS) throw new RangeError(`${cents} is over the limit`);
}

function book(cents, { currency = 'EUR' } = {}) {
  check(cents);
  if (!CURRENCIES.includes(currency)) throw new Error('unknown currency');
  return { cents, currency, side: cents < 0 ? 'debit' : 'credit' };
}

module.exports = { CURRENCIES, book };
