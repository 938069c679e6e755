import { test as base } from 'vitest';
import { sharedPlane } from './control-plane.ts';
import { sandbox } from './sandbox.ts';

export const test = base.extend({
  async ns({ task }, use) {
    const ns = await sandbox(sharedPlane());
    await use(ns);
    if (task.result?.state === 'fail')
      for (const guard of ns.guards)
        console.error(`The guard's last lines in "${task.name}":\n${guard.transcript()}`);
    await ns.close();
  },
});
