import { symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { test } from '../support/fixtures.ts';
import { bundlePath, isolatedEnvironment, runOrFail, statefulSet } from '../support/index.ts';

/** The program on PATH under each of its names. */
function installed(ns, KUBECONFIG = ns.plane.kubeconfig) {
  for (const name of ['annotation-guard', 'kubectl-annotation_guard', 'kubectl_complete-annotation_guard'])
    symlinkSync(bundlePath(), join(ns.dir, name));
  return { env: isolatedEnvironment({ PATH: ns.dir + delimiter + process.env.PATH, KUBECONFIG }) };
}

test('kubectl completes the plugin: commands, flags, values and names', async ({ ns }) => {
  await ns.create(statefulSet('db'), 'operator');
  const options = installed(ns);
  const offered = async (line) => {
    const words = ['__completeNoDesc', 'annotation-guard', ...line.split(' ')];
    return (await runOrFail(join(ns.plane.binaries, 'kubectl'), words, options)).trim().split('\n').join(' ');
  };
  const expected = {
    sca: 'scan :4',
    'scan --req': '--request-timeout :4',
    'scan --output=j': 'json :4',
    'scan -f ': ':0',
    'scan --kinds sts,depl': 'sts,deployment :4',
    [`scan -n ${ns.name.slice(0, -1)}`]: `${ns.name} :4`,
    [`explain -n ${ns.name} sts/`]: 'sts/db :4',
    [`undo -n ${ns.name} statefulset `]: 'db :4',
    'explain --context absent sts ': ':4',
  };
  expect(await Promise.all(Object.keys(expected).map(offered))).toEqual(Object.values(expected));
});

test('bash completes a context after a colon, and is offered nothing that it would expand', async ({
  ns,
}) => {
  const contexts = ['arn:eks:prod', 'arn:eks:$(id)'].map((name) => ({ name, context: { cluster: 'c' } }));
  const kubeconfig = join(ns.dir, 'contexts');
  writeFileSync(kubeconfig, JSON.stringify({ contexts }));
  const script = `eval "$(annotation-guard completion bash)"
    COMP_LINE='annotation-guard scan --context=arn:e'; COMP_POINT=\${#COMP_LINE}
    _annotation_guard annotation-guard e; echo "\${COMPREPLY[@]}"`;
  expect(await runOrFail('bash', ['-c', script], installed(ns, kubeconfig))).toBe('eks:prod\n');
});
