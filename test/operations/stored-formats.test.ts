import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { decodeControl } from '../../src/state/control.ts';
import { decodeState } from '../../src/state/stored.ts';
import { test } from '../support/fixtures.ts';
import { eventually, staysTrue } from '../support/index.ts';
import { configMap, CONTROL, isClean, pollute, polluteUntilRemoved, STATE } from '../support/pollution.ts';

const UNREADABLE = [
  [{ version: '2', journal: '{}', pause: 'null' }, 'Upgrade annotation-guard'],
  [{ version: '1', journal: '{"entries":', pause: '{"since":' }, 'is not JSON'],
  [{ version: '1', breaker: '[1]', exemptions: '[1]' }, 'has the wrong shape'],
];

test('format version 1 opens whole', ({ expect }) => {
  const text = readFileSync(new URL('format-1.yaml', import.meta.url), 'utf8');
  const [state, control] = parseAllDocuments(text).map((document) => document.toJS());
  const sections = ({ data }) =>
    Object.fromEntries(
      Object.entries(data).flatMap(([name, json]) => (name === 'version' ? [] : [[name, JSON.parse(json)]])),
    );
  expect(decodeState(state)).toEqual(sections(state));
  expect(decodeControl(control)).toEqual(sections(control));
});

test.concurrent.for(UNREADABLE)(
  'the state %j is left as it is, and the guard works from memory',
  async ([data, cause], { ns, expect }) => {
    await ns.create(configMap(STATE, data));
    const guard = await ns.startGuard();
    expect(await guard.waitForLog({ event: 'state-unsaved' })).toMatchObject({
      msg: expect.stringContaining(cause),
      next: expect.stringContaining('works from memory'),
    });
    await polluteUntilRemoved(ns, 'db');
    expect(await ns.cli(['history'])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    await guard.stop();
    expect((await ns.get('ConfigMap', STATE)).data).toEqual(data);
  },
);

test.concurrent.for(UNREADABLE)(
  'the control %j may hide a pause, so nothing is removed',
  async ([data, cause], { ns, expect }) => {
    await ns.create(configMap(CONTROL, data));
    await pollute(ns, 'db');
    const guard = await ns.startGuard({ ready: false });
    expect((await guard.waitForLog({ event: 'blind' })).msg).toContain(cause);
    expect(await ns.cli(['resume'])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    await staysTrue(async () => !(await isClean(ns, 'db')()), 500);
    expect((await ns.get('ConfigMap', CONTROL)).data).toEqual(data);

    await ns.delete('ConfigMap', CONTROL);
    await eventually(isClean(ns, 'db'));
  },
);
