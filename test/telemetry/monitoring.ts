import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { PROJECT } from '../support/index.ts';

export const COMPONENT = `${PROJECT}/manifests/components/monitoring`;

export const RULE_FILE = parse(readFileSync(`${COMPONENT}/prometheusrule.yaml`, 'utf8')).spec;
export const RULES = RULE_FILE.groups.flatMap(({ rules }) => rules);
export const DASHBOARD = JSON.parse(readFileSync(`${COMPONENT}/dashboard.json`, 'utf8'));

export const manual = (page) => readFileSync(`${PROJECT}/docs/${page}.md`, 'utf8');
