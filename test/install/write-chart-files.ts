import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PROJECT } from '../support/bundle.ts';
import { chartFiles } from './chart-files.ts';

for (const [path, content] of Object.entries(await chartFiles()))
  await writeFile(join(PROJECT, 'manifests/chart', path), content);
