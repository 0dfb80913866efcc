const fs = require('node:fs');
const path = require('node:path');

exports.save = (entry) => {
  const file = path.join(process.env.LEDGER_HOME ?? 'data', 'last.json');
  fs.writeFileSync(file, `${JSON.stringify({ format: 1, entry })}\n`);
};
