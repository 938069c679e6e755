import { uniq } from 'es-toolkit';
import type { Subject } from '../../objects/subject.ts';
import type { Step } from '../../diagnosis/risk.ts';
import { foldCommands } from '../folding.ts';
import { markup, type Content, type Markup } from './markup.ts';
import type { ObjectRow } from './model.ts';
import { objectName } from './parts.ts';
import { sharedSteps, type SharedStep } from './steps.ts';

const COMMAND_WIDTH = 100;
const SIDES: Record<Step['changes'], string> = {
  writer: 'Stop the writer.',
  owner: 'Tell the owner.',
  guard: 'Use the guard.',
};

/** How to fix one object. Its commands are one block, so that one Copy covers all of its keys. */
export function fix({ subject, keys }: ObjectRow): Content {
  const steps = sharedSteps(keys);
  if (steps.length === 0) return undefined;
  const allKeys = uniq(steps.flatMap((each) => each.keys));
  const choice = steps.reduce((sum, each) => sum + each.keys.length, 0) > allKeys.length;
  const hint = `${allKeys.length > 1 ? 'For each key, one' : 'One'} of these is enough. The best comes first.`;
  const lastRunnable = steps.findLast((each) => each.commands.length > 0);
  const items = steps.map(
    (each) =>
      markup`<li>${step(each, allKeys.length)}${each === lastRunnable && commands(subject, steps, allKeys)}</li>`,
  );
  return markup`<div class="fix">
    <h3>How to fix it ${choice && markup`<span class="muted">${hint}</span>`}</h3>
    <ol>${items}</ol>
  </div>`;
}

function step({ changes, text, keys, snippets }: SharedStep, allKeys: number): Markup {
  return markup`<p>${changes && markup`<b>${SIDES[changes]}</b> `}${text}</p>
    ${keys.length < allKeys && markup`<p class="muted">For ${keyList(keys)}</p>`}
    ${snippets.map((snippet) => block('snippet', 'For a file, not for a shell', snippet))}`;
}

function commands(subject: Subject, steps: readonly SharedStep[], allKeys: readonly string[]): Content {
  const runnable = steps.filter((each) => each.commands.length > 0);
  const numbers = steps.flatMap((each, index) => (each.commands.length > 0 ? index + 1 : []));
  const covered = new Set(runnable.flatMap(({ keys }) => keys));
  const others = allKeys.filter((key) => !covered.has(key));
  // No comments go between them: zsh runs a pasted line that starts with "#".
  const script = uniq(runnable.flatMap((each) => each.commands)).join('\n');
  return [
    block(
      'commands',
      // In print, the block can land on another page than the object's name.
      markup`${numbers.length > 1 && `Steps ${numbers.join(', ')}. `}For ${objectName(subject)}, in your current kubectl context`,
      foldCommands(script, COMMAND_WIDTH),
    ),
    others.length > 0 &&
      markup`<p class="muted">No command fixes ${keyList(others)}. Follow the other steps.</p>`,
  ];
}

function keyList(keys: readonly string[]): Content {
  return keys.map((key, index) => markup`${index > 0 && ', '}<code>${key}</code>`);
}

function block(sort: 'commands' | 'snippet', caption: Content, text: string): Markup {
  return markup`<div class="paste ${sort}"><p><span>${caption}</span><button class="copy">Copy ${sort}</button></p><pre>${text}</pre></div>`;
}
