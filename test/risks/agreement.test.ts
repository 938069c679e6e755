/** Whatever presents a key names the same tool and the same fix. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { survey } from '../../src/commands/common/survey.ts';
import { ConflictDetector } from '../../src/diagnosis/conflict/detector.ts';
import { conflictReport } from '../../src/guard/outcomes/conflict-report.ts';
import { objectConditions } from '../../src/guard/outcomes/object-conditions.ts';
import { describeFixes } from '../../src/guard/outcomes/reports.ts';
import { fixText } from '../../src/views/model.ts';
import { fieldOf } from '../../src/objects/keys.ts';
import { readSubject } from '../../src/tools/subject.ts';
import { markup } from '../../src/views/html/markup.ts';
import { reportPage } from '../../src/views/html/page.ts';
import { assessmentsAsJson } from '../../src/views/json.ts';
import { explainView } from '../../src/views/terminal/explain.ts';
import { PROJECT } from '../support/index.ts';
import { eventsIn } from '../watch/setup.ts';

const stories = ['cases', 'reports'].flatMap((group) =>
  readdirSync(join(PROJECT, 'test', group)).flatMap((name) =>
    name === 'README.md' ? [] : `${group}/${name}`,
  ),
);
const fileOf = (story, name) => join(PROJECT, 'test', story, name);
const ifThere = (file) => (existsSync(file) ? [file] : []);

function examined(story, ...more) {
  const filename = ['objects.yaml', ...more].flatMap((name) => ifThere(fileOf(story, name)));
  return survey({ filename, config: ifThere(fileOf(story, 'config.yaml'))[0] }, { all: true });
}

const asJson = (assessments) => JSON.parse(JSON.stringify(assessmentsAsJson(assessments, false)));
const adviceOf = (assessment) => assessment.fixes().map(fixText);
// An alert cannot say what was not read, since the guard reads none of it.
const alertOf = ({ subject, fixes }) => describeFixes(subject, fixes());
const withoutKeys = (text) => text.replace(/ --key \S+/g, '');

function pageOf(object) {
  const facts = { origin: '', configuration: '', version: '', time: '', notes: [], errors: [] };
  return [...reportPage({ ...facts, objects: [object], journals: new Map(), enforced: new Set() }, '')].join(
    '',
  );
}

function explanationOf(object) {
  const [activity, terminal] = [
    { fights: [], prevented: [], history: [] },
    { width: 10_000, paint: (_, text) => text },
  ];
  return explainView(object, activity, { mode: 'enforce', values: true }, terminal).join('\n');
}

test.for(stories)("in %s, a key's finding, risk, explanation and page agree", async (story) => {
  const { objects } = await examined(story, 'events.jsonl');
  expect(objects).not.toEqual([]);
  for (const object of objects) {
    const { risks, unknown, findings } = asJson(object.assessments);
    for (const assessment of object.assessments) {
      const { key, tool } = assessment;
      const about = (list) =>
        list.filter((each) => each.key === key.key && (each.field ?? fieldOf(each)) === fieldOf(key));
      const entries = [...about(risks), ...about(findings)];
      expect([...about(risks), ...about(unknown)].length).toBeLessThan(2);
      for (const entry of entries) expect([entry.tool, entry.remedy]).toEqual([tool, entries[0].remedy]);

      const alone = { ...object, assessments: [assessment] };
      const [page, explanation] = [pageOf(alone), explanationOf(alone)];
      if (tool) expect(page).toContain(markup`${assessment.isToolsWrite ? 'by' : ', for'} ${tool}`.source);
      const onPage = [...page.matchAll(/<li><p><b>[^<]*<\/b> (.*?)<\/p>/g)].map(([, text]) => text);
      const inTerminal = [...explanation.matchAll(/^ {2}(?:fix|or|note) +(.*)/gm)].map(([, text]) => text);
      expect(onPage).toEqual(adviceOf(assessment).map((text) => markup`${text}`.source));
      expect(inTerminal).toEqual(adviceOf(assessment));
      for (const text of inTerminal) expect(entries[0].remedy).toContain(`# ${text}`);
    }
  }
});

/** The alert for a key that the guard leaves, from what the guard itself sees: the object's metadata. */
function alertFor(story, { subject, key }, config) {
  const { metadata } = parseAllDocuments(readFileSync(fileOf(story, 'objects.yaml'), 'utf8'))
    .flatMap((document) => document.toJS()?.items ?? document.toJS() ?? [])
    .find(
      (each) =>
        each.kind === subject.type.kind &&
        each.metadata.name === subject.name &&
        each.metadata.namespace === (subject.namespace || undefined),
    );
  const seen = readSubject(subject.type, { metadata }, config.tools);
  const annotation = seen.annotations.find((each) => each.key === key.key && each.location === key.location);
  const left = annotation ? [{ type: 'polluted', annotation, why: '' }] : [];
  return objectConditions(seen, { left, fights: [] }, config.tag).find(Boolean);
}

test('in every story, an alert names the tool and the fix that scan does', async () => {
  let compared = 0;
  for (const story of stories) {
    const { objects, config } = await examined(story);
    for (const assessment of objects.flatMap(({ assessments }) => assessments)) {
      const { key, tool, finding } = assessment;
      // The guard sends no alert about labels, or about what only a second object shows.
      if (
        key.label ||
        ['stale', 'mistracked'].includes(finding?.verdict) ||
        adviceOf(assessment).length === 0
      )
        continue;
      const alert = alertFor(story, assessment, config);
      if (!alert) continue;
      expect.soft(withoutKeys(alert.next), `${story} ${key.key}`).toBe(withoutKeys(alertOf(assessment)));
      if (tool) expect.soft(alert.summary).toMatch(new RegExp(`\\((probably )?${tool}\\)`));
      compared++;
    }
  }
  expect(compared).toBeGreaterThan(15);
});

test("in every recording, the guard's conflict alert names the tool and the fix that watch does", async () => {
  let compared = 0;
  for (const story of stories.filter((each) => existsSync(fileOf(each, 'events.jsonl')))) {
    const { objects, config } = await examined(story, 'events.jsonl');
    const seen = objects.flatMap(({ assessments }) => assessments).filter(({ risk }) => risk?.conflict);
    const detector = new ConflictDetector();
    let before;
    for (const { type, object } of seen.length > 0 ? eventsIn(fileOf(story, 'events.jsonl')) : []) {
      if (type === 'DELETED') continue;
      const after = readSubject(seen[0].subject.type, { metadata: object.metadata }, config.tools);
      detector.observe({ id: story, before, after }, undefined, 0);
      before = after;
    }
    // The guard follows no labels.
    const conflict = detector.conflictOf(story, 0);
    if (!conflict) continue;
    const alert = conflictReport(before, conflict, config.tag);
    const assessment = seen.find(({ key }) => key.key === alert.keys[0]);
    expect.soft(alert.next, story).toBe(alertOf(assessment));
    if (assessment.tool) expect.soft(alert.summary, story).toContain(assessment.tool);
    compared++;
  }
  expect(compared).toBeGreaterThan(3);
});

test('no view tells an operator to declare a stamp, whose value changes', async () => {
  const { objects } = await examined('reports/prometheus-reloader-stamp');
  const { risks, findings } = asJson(objects.flatMap(({ assessments }) => assessments));
  const remedies = [...risks, ...findings].flatMap(({ remedy }) => remedy ?? []);
  expect(remedies).toHaveLength(2);
  for (const remedy of remedies) {
    expect(remedy).toContain('cannot be told to keep');
    expect(remedy).not.toContain('annotation-guard fix');
  }
});
