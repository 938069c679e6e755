/** Leader election in virtual time. test/faults freezes a real leader on a real API server. */
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Election } from '../../src/kube/election.ts';
import { ApiError } from '../../src/kube/errors.ts';
import { page, pass, useVirtualTime } from './scripted-server.ts';

/** One Lease, with the API server's rule that a write must name the version that it replaces. */
function leaseServer() {
  useVirtualTime();
  const server = { lease: undefined, join };
  let version = 0;
  function answer({ method, path, body }) {
    if (path.includes('limit=')) return page('0');
    if (!method && !server.lease) throw new ApiError(404, 'not found');
    if (!method) return server.lease;
    if (body.metadata.resourceVersion !== server.lease?.metadata.resourceVersion)
      throw new ApiError(409, 'conflict');
    return (server.lease = { ...body, metadata: { ...body.metadata, resourceVersion: String(++version) } });
  }
  function join(identity: string) {
    const link = { cut: false };
    const json = async (request) => (link.cut ? Promise.reject(new Error('unreachable')) : answer(request));
    const election = new Election(
      { client: { json, open: async () => new PassThrough() }, namespace: 'shop' },
      identity,
    );
    const campaign = election.campaign().subscribe();
    onTestFinished(() => campaign.unsubscribe());
    return Object.assign(election, { link, running: campaign });
  }
  return server;
}

/** Who leads at each half second, with repeats left out. */
async function leadersDuring(seconds: number, replicas) {
  const leaders = [];
  for (let step = 0; step < 2 * seconds; step++) {
    await pass(500);
    const now =
      Object.keys(replicas)
        .filter((name) => replicas[name].isLeading())
        .join('+') || 'nobody';
    if (now !== leaders.at(-1)) leaders.push(now);
  }
  return leaders;
}

test('of two replicas that start together, one leads and goes on leading', async () => {
  const { join } = leaseServer();
  expect(await leadersDuring(120, { a: join('a'), b: join('b') })).toEqual(['a']);
});

test('a leader that is cut off stops before its successor starts, and stands by when it is back', async () => {
  const server = leaseServer();
  const replicas = { a: server.join('a'), b: server.join('b') };
  await pass(5000);
  replicas.a.link.cut = true;
  expect(await leadersDuring(20, replicas)).toEqual(['a', 'nobody', 'b']);
  expect(replicas.a.problem$.value).toBe('unreachable');
  replicas.a.link.cut = false;
  expect(await leadersDuring(60, replicas)).toEqual(['b']);
  expect(server.lease.spec).toMatchObject({
    holderIdentity: 'b',
    leaseTransitions: 1,
    renewTime: expect.stringMatching(/\.\d{6}Z$/),
  });
});

test('a jump of the wall clock ends no term', async () => {
  const { join } = leaseServer();
  const replicas = { a: join('a'), b: join('b') };
  await pass(5000);
  vi.setSystemTime(Date.now() + 3_600_000);
  expect(await leadersDuring(30, replicas)).toEqual(['a']);
});

test('a deleted Lease does not give two leaders', async () => {
  const server = leaseServer();
  const replicas = { a: server.join('a'), b: server.join('b') };
  await pass(5000);
  replicas.a.link.cut = true;
  server.lease = undefined;
  expect(await leadersDuring(20, replicas)).toEqual(['a', 'nobody', 'b']);
});

test('a leader that resigns is followed without waiting for the Lease to expire', async () => {
  const { join } = leaseServer();
  const replicas = { a: join('a'), b: join('b') };
  await pass(5000);
  replicas.a.running.unsubscribe();
  await replicas.a.resign();
  expect((await leadersDuring(4, replicas)).at(-1)).toBe('b');
});
