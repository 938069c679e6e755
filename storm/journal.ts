/** Reads the journal as a user does, and looks in it for the values that the audit log shows as removed. */

const slotOf = ({ object, key }) => `${object} ${key}`;

export async function readJournal(ns) {
  const readAt = Date.now();
  const { code, stdout, stderr } = await ns.cli(['history', '-o', 'json']);
  if (code !== 0) throw new Error(`history ended with ${code}: ${stderr}`);
  const { entries, unconfirmed = [] } = JSON.parse(stdout);
  const values = [...entries.filter(({ action }) => action === 'removed'), ...unconfirmed].flatMap(
    ({ object, keys }) => keys.map(({ key, value }) => `${slotOf({ object, key })} ${value}`),
  );
  return { namespace: ns.name, readAt, doneAt: Date.now(), values: new Set(values) };
}

/**
 * Each reading must hold the last value that each key had lost by then, or one that it lost while the journal was
 * read. No fault excuses a missing value, so a journal that is empty or has been deleted fails.
 */
export function checkJournal(removals, readings) {
  const missing = new Set();
  let sought = 0;
  for (const { namespace, readAt, doneAt, values } of readings) {
    const candidates = new Map();
    for (const removal of removals.filter((each) => each.namespace === namespace)) {
      if (removal.answered < readAt) candidates.set(slotOf(removal), [removal]);
      else if (removal.answered <= doneAt) candidates.get(slotOf(removal))?.push(removal);
    }
    for (const [slot, lost] of candidates) {
      if (!lost.some(({ value }) => values.has(`${slot} ${value}`)))
        missing.add(
          `${new Date(lost[0].answered).toISOString()} ${slot}: the removed value is not in the journal`,
        );
    }
    if (readings.findLast((each) => each.namespace === namespace).readAt === readAt)
      sought += candidates.size;
  }
  return { missing: [...missing], sought };
}
