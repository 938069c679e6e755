import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { BUILT_IN_TOOLS } from '../../src/config/tools.ts';
import { assessConflicts } from '../../src/diagnosis/assess.ts';
import { worstFirst } from '../../src/diagnosis/assessment.ts';
import { riskAsJson } from '../../src/views/json.ts';
import { readRecording } from '../../src/sources/watch/recording.ts';
import { PROJECT, statefulSet } from '../support/index.ts';

export const STS = 'StatefulSet';
export const OWNER = 'db-operator';

export const storyFile = (story, file = 'events.jsonl') => join(PROJECT, 'test/reports', story, file);

export const eventsIn = (file) =>
  readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

export const asLines = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join('');

/** What `watch -f` makes of these bytes, in this process. */
export async function replay(...chunks) {
  const { conflicts, notes } = await readRecording(
    Readable.from(chunks.map((chunk) => Buffer.from(chunk))),
    'the file',
    BUILT_IN_TOOLS,
  );
  return { risks: assessConflicts(conflicts).sort(worstFirst).map(riskAsJson), notes };
}

export const inTemplate = (annotations) => ({ spec: { template: { metadata: { annotations } } } });

export const container = (fields) => ({
  spec: {
    template: { spec: { containers: [{ name: 'main', image: 'example.com/database:1', ...fields }] } },
  },
});

/** One object on the real API server. Each write's answer is what a watch would bring. */
export async function scene(ns, object = statefulSet('db'), owner = OWNER) {
  const { kind, metadata } = object;
  const path = ns.path(kind, metadata.name);
  const events = [];
  const keep = (type, stored) => void events.push({ type, object: stored });
  const send = async (method, suffix, body, options) => {
    const answer = await ns.plane.api(method, path + suffix, body, options);
    if (answer.status >= 300) throw new Error(answer.body.message);
  };
  const write = async (...args) => (
    await send('PATCH', ...args),
    keep('MODIFIED', await ns.get(kind, metadata.name))
  );
  keep('ADDED', await ns.create(object, owner));
  return {
    patch: (manager, body) => write('', body, { manager }),
    annotate: (manager, annotations) => write('', { metadata: { annotations } }, { manager }),
    scale: (manager, replicas) => write('/scale', { spec: { replicas } }, { manager }),
    apply: (manager, body) =>
      write('?force=true', body, { manager, contentType: 'application/apply-patch+yaml' }),
    async recreate(next = object, manager = owner) {
      keep('DELETED', await ns.get(kind, metadata.name));
      await send('DELETE', '');
      keep('ADDED', await ns.create(next, manager));
    },
    /** As if the watch had only started now. */
    beginHere: () => void events.splice(0, events.length, { ...events.at(-1), type: 'ADDED' }),
    events,
    risks: async () => (await replay(asLines(events))).risks,
  };
}

export async function times(rounds, play) {
  for (let round = 0; round < rounds; round++) await play(round);
}
