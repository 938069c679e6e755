import { parseAllDocuments } from 'yaml';
import { test } from '../support/fixtures.ts';
import { looseCrd, runCli } from '../support/index.ts';

async function roles(config, run = runCli) {
  const { stdout, stderr } = await run(['rbac', '-n', 'no', '-c', '-'], { input: JSON.stringify(config) });
  if (stderr) throw new Error(stderr);
  return parseAllDocuments(stdout, { version: '1.1' })
    .map((document) => document.toJS())
    .filter(({ kind }) => kind === 'Role');
}

test('the default Roles allow what the guard does, and no more', async ({ ns, expect }) => {
  await ns.grant();
  const can = async (question) =>
    (
      await ns.plane.kubectl([
        'auth',
        'can-i',
        ...question.split(' '),
        '-n',
        ns.name,
        `--as=system:serviceaccount:${ns.name}:annotation-guard`,
      ])
    ).stdout.trim();
  expect(await can('patch statefulsets')).toBe('yes');
  for (const question of [
    'get secrets',
    'delete statefulsets',
    'update statefulsets',
    'get configmaps/other',
    'patch configmaps/annotation-guard-control',
    'patch applications.app.k8s.io',
  ])
    expect([question, await can(question)]).toEqual([question, 'no']);
});

test('audit mode needs no right to patch a guarded kind or a tag target', async ({ expect }) => {
  const tag = { strimzi: {}, zalando: { namespace: 'operators', name: 'postgres' } };
  const patchable = async (mode) =>
    (await roles({ mode, tag }))
      .flatMap(({ rules }) => rules)
      .filter(({ verbs }) => verbs.includes('patch'))
      .flatMap(({ resources }) => resources);
  expect(await patchable('audit')).toEqual(['configmaps', 'configmaps', 'events']);
  expect(await patchable('enforce')).toEqual([
    'statefulsets',
    'configmaps',
    'configmaps',
    'events',
    'kafkas',
    'operatorconfigurations',
  ]);
});

test('rules that do not ask about Applications need no Role for them', async ({ expect }) => {
  expect((await roles({ rules: [] })).map(({ metadata }) => metadata)).toMatchObject([
    { name: 'annotation-guard', namespace: 'no' },
  ]);
});

test('a custom kind needs a cluster unless it is written with its plural', async ({ ns, expect }) => {
  const rule = { apiGroups: ['rbac.example.com'], resources: ['mice'] };
  await ns.plane.installCrd(looseCrd('rbac.example.com', 'v1', 'Mouse', 'mice'));
  expect((await roles({ kinds: ['Mouse'] }, ns.cli))[0].rules[0]).toMatchObject(rule);
  expect((await roles({ kinds: ['kafkas.kafka.strimzi.io'] }))[0].rules[0].resources).toEqual(['kafkas']);
  await expect(roles({ kinds: ['Mouse'] })).rejects.toThrow('PLURAL.GROUP');
});
