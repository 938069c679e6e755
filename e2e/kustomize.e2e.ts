import { expect } from 'vitest';
import { parse } from 'yaml';
import { KAPPNAV, waitFor } from '../test/support/index.ts';
import {
  annotate,
  createNamespaces,
  createStatefulSet,
  IMAGE,
  podsOf,
  processStatus,
  rolledOut,
} from './cluster.ts';
import { expectRemoved, fileOnPage, leftIn, test } from './fixtures.ts';

test("the manual's overlay guards, shows no drift, and uninstalls", async ({ sh }) => {
  await createNamespaces('shop');
  await createStatefulSet('shop', 'db');
  const overlay = parse(fileOnPage('docs/how-to/install.md', 'kustomization.yaml'));
  Object.assign(overlay.images[0], { newName: IMAGE.repository, newTag: IMAGE.tag });
  await sh('cp -RL manifests copy && mkdir copy/examples/mine');
  await sh.write('copy/examples/mine/kustomization.yaml', JSON.stringify(overlay));
  await sh.write('copy/examples/mine/config.yaml', "rules: [{ keys: ['kappnav.status.*'] }]");
  await sh('kubectl apply -k copy/examples/mine');
  await rolledOut('shop');

  await annotate('shop', 'db', KAPPNAV);
  await expectRemoved('shop', 'db');
  expect(await processStatus('shop', 'Gid')).not.toBe(0);
  await sh('kubectl diff -k copy/examples/mine');
  await sh('annotation-guard cleanup -n shop --yes', [2]);

  await sh('kubectl delete -k copy/examples/mine');
  await waitFor(async () => (await podsOf('shop')).length === 0);
  await sh('annotation-guard cleanup -n shop --yes');
  expect(await leftIn('shop')).toEqual([]);
});
