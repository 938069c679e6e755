/** Which requests the proxy picks, and what it can do to them. */
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

export const everything = () => true;

export const requestsTo = (verb: string, resource?: string) => (request) =>
  request.verb === verb && request.resource === (resource ?? request.resource);

export const realPatches = (request) => requestsTo('patch', 'statefulsets')(request) && !request.query.dryRun;

export function refuse(code: number, retryAfterSeconds?: number) {
  return ({ response }) => {
    const headers = retryAfterSeconds ? { 'retry-after': retryAfterSeconds } : {};
    const status = { kind: 'Status', status: 'Failure', code, message: `the proxy answers ${code}` };
    response.writeHead(code, { ...headers, 'content-type': 'application/json' }).end(JSON.stringify(status));
  };
}

export function answerAsLoadBalancer({ response }) {
  response.writeHead(502, { 'content-type': 'text/html' }).end('<h1>Bad Gateway</h1>');
}

export function closeAtOnce({ response }) {
  response.writeHead(200, { 'content-type': 'application/json' }).end();
}

/** The request reaches the API server, and its answer never reaches the guard. */
export async function loseAnswer({ ask, response }) {
  await buffer(await ask());
  response.destroy();
}

/** Holds a request back until `meanwhile` has happened. */
export function after(meanwhile) {
  return async ({ forward }) => {
    await meanwhile();
    await forward();
  };
}

const isContinuationByte = (byte: number) => (byte & 0xc0) === 0x80;

/** Sends the answer in pieces that end inside lines, and inside the first multi-byte characters of each chunk. */
export function splitCharacters({ forward }) {
  return forward(async function* (chunks) {
    for await (const chunk of chunks) {
      const insideCharacters = [...chunk.keys()].filter((at) => isContinuationByte(chunk[at])).slice(0, 12);
      let from = 0;
      for (const to of [...insideCharacters, chunk.length - 1, chunk.length]) {
        yield chunk.subarray(from, to);
        from = to;
        await sleep(2);
      }
    }
  });
}

/** Ends the answer cleanly, in the middle of its first line. */
export function endInsideLine({ forward }) {
  return forward(async function* (chunks) {
    for await (const chunk of chunks) return yield chunk.subarray(0, chunk.indexOf('\n') >> 1);
  });
}

/** Drops the first bytes of each chunk, so that its line is no longer JSON. */
export function garble({ forward }) {
  return forward(async function* (chunks) {
    for await (const chunk of chunks) yield chunk.subarray(5);
  });
}
