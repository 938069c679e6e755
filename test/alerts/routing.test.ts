import { expect, test } from 'vitest';
import { MOST_QUEUED } from '../../src/guard/reporting/alerts/channel.ts';
import { condition, notice, times } from './samples.ts';
import { ALERTMANAGER, BUSY, dispatching, OK, seconds, SLACK, WEBHOOK } from './virtual-time.ts';

test('a receiver chooses by severity and by type', async () => {
  const { accept, told } = dispatching([
    { ...SLACK, minSeverity: 'warning' },
    { ...WEBHOOK, types: ['removed', 'blind'] },
    { ...ALERTMANAGER, minSeverity: 'critical', types: ['removed', 'blind'] },
  ]);
  accept(condition('firing', 'blind'), condition('firing', 'fight'), notice('removed'), notice('tagged'));
  await seconds(2);
  expect(told('slack')).toEqual(['firing blind db', 'firing fight db']);
  expect(told('webhook')).toEqual(['firing blind db', 'notice removed db']);
  expect(told('v2')).toEqual(['firing blind db']);
});

test('Alertmanager hears a condition each minute until it resolves; the others hear it once', async () => {
  const { accept, told, requests } = dispatching([ALERTMANAGER, WEBHOOK]);
  accept(condition('firing', 'fight'));
  await seconds(190);
  accept(condition('resolved', 'fight'));
  await seconds(600);
  expect(told('v2')).toEqual([...times(4, () => 'firing fight db'), 'resolved fight db']);
  expect(told('webhook')).toEqual(['firing fight db', 'resolved fight db']);
  const alerts = requests.flatMap((request) => request.alerts);
  expect(new Set(alerts.map(({ id, startsAt }) => id + startsAt)).size).toBe(1);
});

test('an Alertmanager that was down gets only the latest state of what waited', async () => {
  const { accept, requests } = dispatching([ALERTMANAGER], ({ at }) => (at < 600 ? BUSY : OK));
  accept(condition('firing', 'fight'));
  await seconds(500);
  accept(condition('resolved', 'fight'));
  await seconds(200);
  expect(requests.at(-1).alerts).toMatchObject([{ status: 'resolved' }]);
});

test('a condition that gains a key fires again everywhere; new words go to Alertmanager alone', async () => {
  const { accept, told } = dispatching([ALERTMANAGER, WEBHOOK]);
  for (const [event, keys] of [
    ['firing', ['a', 'b']],
    ['changed', ['a']],
    ['changed', ['a', 'c']],
  ]) {
    accept(condition(event, 'polluted', 'db', { keys }));
    await seconds(15);
  }
  expect([told('v2').length, told('webhook').length]).toEqual([3, 2]);
});

test('a leader that steps down neither resolves nor repeats its conditions', async () => {
  const { accept, told } = dispatching([ALERTMANAGER]);
  accept(condition('firing', 'fight'));
  await seconds(5);
  accept(condition('withdrawn', 'fight'));
  await seconds(600);
  expect(told()).toEqual(['firing fight db']);
});

test('an alert that names its replica ends when that replica steps down or stops', async () => {
  const { accept, close, told } = dispatching([WEBHOOK]);
  accept(...['config-refused', 'blind', 'unguarded'].map((type) => condition('firing', type)));
  await seconds(5);
  accept(condition('withdrawn', 'config-refused'));
  await seconds(30);
  await Promise.all([close(), seconds(5)]);
  expect(told().slice(3)).toEqual(['resolved config-refused db', 'resolved blind db']);
});

test('a refused configuration is not called resolved when its replica stops', async () => {
  const { accept, close, told } = dispatching([WEBHOOK]);
  accept(condition('firing', 'config-refused', 'configuration'));
  await seconds(30);
  await Promise.all([close(), seconds(5)]);
  expect(told()).toEqual(['firing config-refused configuration']);
});

test('when conditions outnumber the queue, the most severe are the ones resent', async () => {
  const { accept, told, requests } = dispatching([ALERTMANAGER]);
  accept(...times(MOST_QUEUED + 5, (index) => condition('firing', 'polluted', `db-${index}`)));
  accept(condition('firing', 'blind'));
  await seconds(50);
  requests.length = 0;
  await seconds(50);
  expect(told()).toHaveLength(MOST_QUEUED);
  expect(told()[0]).toBe('firing blind db');
});

test('after a reload, a kept receiver hears nothing twice and a new one hears what fires', async () => {
  const { accept, configure, told } = dispatching([WEBHOOK]);
  accept(condition('firing', 'fight'), notice('removed', 'a'));
  await seconds(30);
  accept(notice('removed', 'b'));
  configure([SLACK, WEBHOOK]);
  await seconds(30);
  expect(told('webhook')).toEqual(['firing fight db', 'notice removed a', 'notice removed b']);
  expect(told('slack')).toEqual(['firing fight db']);
});

test('a receiver that a reload takes out gets what waited, and nothing after', async () => {
  const { accept, configure, told } = dispatching([WEBHOOK]);
  accept(notice('removed', 'a'));
  configure([]);
  accept(notice('removed', 'b'));
  await seconds(600);
  expect(told()).toEqual(['notice removed a']);
});

test('a condition whose severity rises fires again, and Alertmanager drops the milder alert', async () => {
  const { accept, told, requests } = dispatching([ALERTMANAGER, { ...SLACK, minSeverity: 'warning' }]);
  accept(condition('firing', 'foreign'));
  await seconds(15);
  accept(condition('changed', 'foreign', 'db', { severity: 'warning' }));
  await seconds(15);
  expect(told('slack')).toEqual(['firing foreign db']);
  const sent = requests.filter(({ path }) => path.includes('v2')).flatMap(({ alerts }) => alerts);
  expect(sent.map(({ status, severity }) => `${status} ${severity}`)).toEqual([
    'firing info',
    'firing warning',
    'resolved info',
  ]);
});

test("one namespace's conditions do not keep another's from being resent", async () => {
  const { accept, acceptFrom, told } = dispatching([ALERTMANAGER]);
  accept(...times(MOST_QUEUED, (index) => condition('firing', 'polluted', `db-${index}`)));
  await seconds(30);
  acceptFrom('billing', condition('firing', 'fight', 'ledger'));
  await seconds(120);
  expect(told().filter((each) => each === 'firing fight ledger')).toHaveLength(3);
});

test('an unnamed receiver keeps its queue when another is put before it', async () => {
  const { accept, configure, requests } = dispatching([WEBHOOK], ({ at }) => (at < 60 ? BUSY : OK));
  accept(notice('removed', 'a'));
  await seconds(10);
  configure([{ ...WEBHOOK, url: 'http://127.0.0.1:1/other' }, WEBHOOK]);
  await seconds(600);
  expect(requests.filter(({ at }) => at >= 60)).toMatchObject([
    { path: '/webhook', alerts: [{ type: 'removed' }] },
  ]);
});

test('Alertmanager hears of two removals from one object', async () => {
  const { accept, requests } = dispatching([ALERTMANAGER]);
  accept(notice('removed', 'db', { keys: ['a'] }), notice('removed', 'db', { keys: ['b'] }));
  await seconds(5);
  expect(requests[0].alerts.map(({ keys }) => keys)).toEqual([['a'], ['b']]);
});
