// A webhook that does nothing: it reads the review and allows it.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';

const [cert, key, port] = process.argv.slice(2);
createServer(
  { cert: readFileSync(cert), key: readFileSync(key), keepAliveTimeout: 120_000 },
  async (request, response) => {
    const { apiVersion, kind, request: review } = await json(request);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
  },
).listen(Number(port), '127.0.0.1');
