import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT } from '../support/index.ts';

export const PAGES = [
  'README.md',
  ...readdirSync(join(PROJECT, 'docs'), { recursive: true }).map((name) => `docs/${name}`),
].filter((page) => page.endsWith('.md'));

export const readPage = (page) => readFileSync(join(PROJECT, page), 'utf8');
