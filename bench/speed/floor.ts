// The least that a Node program can do: a paged metadata list, one watch, 16 kept-alive connections.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';

const { server, ca, token, path, keys } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const agent = new Agent({ ca, keepAlive: true, maxSockets: 17 });
const removal = Object.fromEntries(keys.map((key) => [key, null]));

function call(method, url, shape, body) {
  const headers = {
    authorization: `Bearer ${token}`,
    accept: `application/json;as=${shape};g=meta.k8s.io;v=v1`,
    'content-type': 'application/merge-patch+json',
  };
  return new Promise((resolve) => request(server + url, { method, agent, headers }, resolve).end(body));
}

async function clean({ metadata: { name, resourceVersion, annotations } }) {
  if (annotations?.[keys[0]] === undefined) return;
  const body = JSON.stringify({ metadata: { resourceVersion, annotations: removal } });
  (await call('PATCH', `${path}/${name}`, 'PartialObjectMetadata', body)).resume();
}

let page = { metadata: { continue: '' } };
const items = [];
do {
  page = await json(
    await call('GET', `${path}?limit=500&continue=${page.metadata.continue}`, 'PartialObjectMetadataList'),
  );
  items.push(...page.items);
} while (page.metadata.continue);

const watch = await call(
  'GET',
  `${path}?watch=1&resourceVersion=${page.metadata.resourceVersion}`,
  'PartialObjectMetadata',
);
items.splice(0).forEach(clean);
for await (const line of createInterface(watch)) clean(JSON.parse(line).object);
