const express = require('express');
const { book } = require('./entries');

const entries = express.Router();
entries.post('/:account', (request, response) => {
  if (request.get('x-key') !== process.env.API_KEY) return response.sendStatus(401);
  response.status(201).json(book(request.body.cents));
});

express().use(express.json()).use('/entries', entries).listen(process.env.PORT ?? 3000);
