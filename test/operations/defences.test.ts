// One cell of `npm run bench:incidents` for each defence: a one-off key, against the model of Zalando's operator.
import { afterAll, beforeAll, test } from 'vitest';
import { DEFENCES, OWNERS, SYNC_PERIOD, WRITERS } from '../../bench/incidents/cast.ts';
import { AUDIT_POLICY } from '../../bench/incidents/counting.ts';
import { play } from '../../bench/incidents/play.ts';
import { unmet } from '../../bench/incidents/required.ts';
import { ZALANDO_CRD } from '../models/resources.ts';
import { NATIVE_POLICY_FLAGS, startControlPlane } from '../support/index.ts';

const CELL = { pairs: [{ owner: OWNERS[0], writer: WRITERS[0] }], seconds: (2.5 * SYNC_PERIOD) / 1000 };
const GUARD_WRITES = { hold: 1, persist: 1 };

let plane;
beforeAll(async () => {
  plane = await startControlPlane({
    controllers: true,
    auditLog: AUDIT_POLICY,
    apiServerFlags: NATIVE_POLICY_FLAGS,
  });
  await plane.installCrd(ZALANDO_CRD);
});
afterAll(() => plane?.stop());

for (const defence of DEFENCES) {
  const recreations = defence.rule ? 0 : 1;
  test.concurrent(
    `under the defence "${defence.name}", a key causes ${recreations} recreations`,
    async ({ expect }) => {
      const cells = await play(plane, defence, CELL);
      expect(cells).toMatchObject([
        { recreations, writes: { writer: 1, guard: GUARD_WRITES[defence.id] ?? 0 } },
      ]);
      expect(unmet(cells)).toEqual([]);
    },
  );
}
