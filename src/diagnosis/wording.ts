import { upperFirst } from 'es-toolkit';
import type { Key, Subject } from '../objects/subject.ts';
import { shortList } from '../text/phrases.ts';
import { toolOf } from '../tools/writers.ts';
import { isAddedAtAdmission } from './foreign.ts';

/** A name at the start of a sentence. Those of programs keep their spelling. */
export function leading(name: string): string {
  return /^(the|an?) /.test(name) ? upperFirst(name) : name;
}

export function managerNames(managers: readonly string[]): string {
  return shortList(
    managers.map((manager) => `"${manager}"`),
    3,
  );
}

/** The tool that wrote the key, as far as the evidence goes. A key's domain alone says who reads it. */
export function writingTool(subject: Subject, key: Key): string | undefined {
  const tool = toolOf(subject, key);
  return tool?.wrote ? tool.name : undefined;
}

export function writerName(subject: Subject, key: Key): string {
  const tool = writingTool(subject, key);
  if (isAddedAtAdmission(subject, key))
    return tool ? `${tool}'s admission webhook` : 'an admission webhook or policy';
  return (
    tool ?? (key.writers.length > 0 ? `the field manager ${managerNames(key.writers)}` : 'an unknown writer')
  );
}

/** "Reloader put this annotation in the pod template." */
export function whoWrote(subject: Subject, key: Key): string {
  const place = key.location === 'template' ? 'in the pod template' : `on the ${subject.type.kind}`;
  return `${leading(writerName(subject, key))} put this ${key.label ? 'label' : 'annotation'} ${place}.`;
}
