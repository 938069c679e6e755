import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith, logFile } from '../audit/setup.ts';
import { CHROMIUM, launchBrowser, openReport } from '../inspect/browser.ts';
import { runCli } from '../support/index.ts';
import { asLines, eventsIn, storyFile } from './setup.ts';

const changed = (events, metadata) =>
  events.map(({ object, ...event }) => ({
    ...event,
    object: { ...object, metadata: { ...object.metadata, ...metadata } },
  }));

test.skipIf(!CHROMIUM)(
  'timelines come by cost, once for each story, and keep their names and axis on a phone',
  async () => {
    const recreated = eventsIn(storyFile('rancher-ui-edit'));
    const folder = folderWith({
      events: asLines([
        ...changed(recreated.slice(0, recreated.length / 2), { name: 'a-few' }),
        ...changed(recreated, { name: 'z-many', managedFields: undefined }),
        ...eventsIn(storyFile('sidecar-label-fight')),
      ]),
    });
    const file = join(folder, 'report.html');
    await runCli([
      'report',
      '-f',
      join(folder, 'events'),
      '-f',
      logFile('operator-strips-revision'),
      '-o',
      file,
    ]);
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const { page, shown } = await openReport(browser, file, { viewport: { width: 360, height: 740 } });

    expect(await shown('.timeline h3 b')).toEqual(['z-many', 'a-few', 'forecast', 'velero']);
    const lanes = await shown('.lanes li');
    expect(lanes.slice(0, 3)).toEqual([expect.any(String), "Zalando's Postgres operator", 'Recreations']);
    expect(lanes).toContain('system:serviceaccount:recovery:openshift-adp-controller-manager');
    const cut = await page.$$eval('.lanes li, .lanes .axis', (all) =>
      all.flatMap((each) => {
        const text = each.ownerDocument.createRange();
        text.selectNodeContents(each);
        const [inner, outer] = [text.getBoundingClientRect(), each.getBoundingClientRect()];
        return inner.width > 0 && inner.right <= 360 && inner.top >= outer.top - 2 ? [] : each.textContent;
      }),
    );
    expect(cut).toEqual([]);
    if (process.env.SHOT) await page.locator('#timelines').screenshot({ path: process.env.SHOT });
  },
);
