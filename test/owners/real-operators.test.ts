import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { publicFile } from '../support/index.ts';
import { replay } from '../watch/setup.ts';

const OPERATORS = publicFile('../operators');
const recorded = (OPERATORS ? readdirSync(OPERATORS) : []).filter((cell) =>
  existsSync(join(OPERATORS, cell, 'events.jsonl')),
);

test.skipIf(!OPERATORS).for(OPERATORS ? recorded : ['each cell'])(
  'watch sees in %s what the real operator did',
  async (cell) => {
    const { watched } = JSON.parse(readFileSync(join(OPERATORS, cell, 'expected.json'), 'utf8'));
    const { risks } = await replay(readFileSync(join(OPERATORS, cell, 'events.jsonl'), 'utf8'));
    expect(risks).toMatchObject(
      watched.map(({ key, effect }) => ({ key, effect: expect.toBeOneOf(effect) })),
    );
  },
);
