import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { assess } from '../../src/diagnosis/assess.ts';
import { withRisks } from '../../src/diagnosis/assessment.ts';
import { bodyOrFail, bundlePath, runOrFail, scratchFolder } from '../support/index.ts';

export { ownedBy } from '../owners/subjects.ts';

export const RESTARTED = 'kubectl.kubernetes.io/restartedAt';

export const flowing = (text) => text.replace(/\s+/g, ' ');

/** The assessments with a risk, from the object alone. */
export const risksOf = (subject, scope) => withRisks(assess(subject, { targets: {} }, scope));

export async function scanned(ns, ...args) {
  return JSON.parse((await ns.cli(['scan', '-o', 'json', ...args])).stdout);
}

/** Each as "KEY EFFECT". */
export async function risksIn(ns, ...args) {
  return (await scanned(ns, ...args)).risks.map(({ key, effect }) => `${key} ${effect}`);
}

export function inTemplate(ns, metadata, manager, kind = 'StatefulSet', name = 'db') {
  return ns.patch(kind, name, { spec: { template: { metadata } } }, manager);
}

export async function apply(ns, object, manager) {
  const options = { manager, contentType: 'application/apply-patch+yaml' };
  return bodyOrFail(await ns.plane.api('PATCH', ns.path(object.kind, object.metadata.name), object, options));
}

export function service(name, metadata, type = 'ClusterIP') {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, ...metadata },
    spec: { type, ports: [{ port: 80 }] },
  };
}

/** Pastes a remedy into a shell twice, as a person might, and agrees to what `fix` asks. */
export async function pasteTwice(plane, script, flags = '') {
  const folder = scratchFolder();
  const program = `#!/bin/sh\nexec '${process.execPath}' '${bundlePath()}' "$@" --yes $FIX_FLAGS\n`;
  writeFileSync(join(folder, 'annotation-guard'), program, { mode: 0o755 });
  const env = {
    PATH: [folder, plane.binaries, process.env.PATH].join(delimiter),
    HOME: plane.dir,
    KUBECONFIG: plane.kubeconfig,
    FIX_FLAGS: flags,
  };
  await runOrFail('/bin/sh', ['-ec', `${script}\n${script}`], { env });
}
