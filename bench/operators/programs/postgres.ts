/** A stub of PostgreSQL that lets anyone in, and answers each query with no rows. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { TLSSocket } from 'node:tls';
import { servingCertificate } from '../../../test/support/index.ts';

function message(type, body) {
  const head = Buffer.from(`${type}....`);
  head.writeInt32BE(4 + body.length, 1);
  return Buffer.concat([head, Buffer.from(body)]);
}

const READY = message('Z', 'I');
const LOGGED_IN = Buffer.concat([message('R', '\0\0\0\0'), READY]);
const NO_ROWS = Buffer.concat([message('C', 'SELECT 0\0'), READY]);

export async function servePostgres(folder) {
  const files = await servingCertificate(folder);
  const options = { isServer: true, cert: readFileSync(files.cert), key: readFileSync(files.key) };
  const server = createServer((plain) =>
    // The first message asks for TLS. After it, only the one that starts a session has no letter in front.
    plain.once('data', () => {
      plain.write('S');
      const socket = new TLSSocket(plain, options).on('error', () => undefined);
      socket.on('data', ([first]) => socket.write(first === 0 ? LOGGED_IN : NO_ROWS));
    }),
  );
  await once(server.listen(5432, '127.0.0.1'), 'listening');
}
