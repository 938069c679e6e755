import { describe, expect, test } from 'vitest';
import { post } from '../../src/guard/reporting/alerts/post.ts';
import { hang, listen, status } from './listener.ts';
import { alert, destinations } from './samples.ts';

async function replyTo(context, answer, type = 'webhook') {
  const { url, requests } = await listen(context, answer);
  const [{ endpoint }] = destinations([{ type, urlEnv: 'URL' }], { URL: url });
  const reply = await post(endpoint, { id: 'id', alerts: [alert('removed')], dropped: 0 });
  expect(requests).toHaveLength(1);
  return reply;
}

const endless = (code) => (response) => response.writeHead(code).write('x'.repeat(100_000));

describe.concurrent('one attempt', () => {
  test.for([
    [200, 'delivered'],
    [204, 'delivered'],
    [307, 'rejected'],
    [400, 'rejected'],
    [404, 'rejected'],
    [408, 'retry'],
    [429, 'retry'],
    [500, 'retry'],
  ])('takes HTTP %i as "%s"', async ([code, result], context) => {
    const reply = await replyTo(context, status(code, '', { location: '/elsewhere' }));
    expect(reply).toEqual({ result, detail: `HTTP ${code}` });
  });

  test('reads Retry-After as seconds or as a date, and ignores anything else', async (context) => {
    const wait = async (header) =>
      (await replyTo(context, status(429, '', { 'retry-after': header }))).retryAfter;
    expect(await wait('30')).toBe(30_000);
    expect((await wait(new Date(Date.now() + 3_600_000).toUTCString())) / 3_600_000).toBeCloseTo(1, 1);
    for (const header of ['soon', '-5', new Date(0).toUTCString()])
      expect(await wait(header)).toBeUndefined();
  });

  test('gives up on a receiver that never answers', async (context) => {
    expect(await replyTo(context, hang)).toEqual({ result: 'retry', detail: 'no answer in 10 s' });
  });

  test('gives up on a refusal whose body never comes', async (context) => {
    const headersOnly = (response) => response.writeHead(404).flushHeaders();
    expect(await replyTo(context, headersOnly, 'slack')).toEqual({ result: 'rejected', detail: 'HTTP 404' });
  });

  test('does not read a body without end', async (context) => {
    expect(await replyTo(context, endless(200))).toMatchObject({ result: 'delivered' });
    expect(await replyTo(context, endless(500), 'slack')).toMatchObject({ result: 'retry' });
  });

  test('tries again after a reset or an answer that is not HTTP', async (context) => {
    expect(await replyTo(context, ({ socket }) => socket.resetAndDestroy())).toMatchObject({
      result: 'retry',
    });
    expect(await replyTo(context, ({ socket }) => socket.end('hello'))).toMatchObject({ result: 'retry' });
  });

  test("shows Slack's own word for a refusal, and no other body", async (context) => {
    const detail = async (body) => (await replyTo(context, status(410, body), 'slack')).detail;
    expect(await detail('channel_is_archived')).toBe('HTTP 410 channel_is_archived');
    expect(await detail('a_secret_path')).toBe('HTTP 410');
  });
});
