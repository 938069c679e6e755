import { uniq } from 'es-toolkit';
import type { Remedy } from '../tools/fixes.ts';
import { pasteable } from '../tools/remedies.ts';
import type { KeyField } from '../objects/objects.ts';

/** The worst comes first. */
export const EFFECTS = ['recreate', 'restart', 'lost', 'fight', 'conflict', 'drift'] as const;
export type Effect = (typeof EFFECTS)[number];

/** The strongest evidence comes first. */
export const BASES = ['observed', 'known', 'inferred'] as const;
export type Basis = (typeof BASES)[number];

/** One way to end a risk. Only its commands can hold an annotation's value, and only if the caller asked for that. */
export interface Step extends Omit<Remedy, 'does'> {
  /** Whose behaviour it changes. */
  readonly changes: 'writer' | 'owner' | 'guard';
}

/** What will happen to an object because of one key. As JSON, its fields are public. */
export interface Risk {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** With the field `other`, a path such as `spec.replicas`. */
  readonly key: string;
  readonly field: KeyField | 'other';
  readonly effect: Effect;
  readonly basis: Basis;
  /** The field managers that hold the key. Absent where none is known. */
  readonly writers?: readonly string[];
  readonly tool?: string;
  /** The name of the operator or deployer that reacts. */
  readonly owner?: string;
  readonly reason: string;
  /** The best step comes first. Any one of them is enough. */
  readonly remedy: readonly Step[];
}

export const EFFECT_MEANINGS: Record<Effect, string> = {
  recreate: 'The object is deleted and recreated.',
  restart: 'Pods restart.',
  lost: 'A key that something needs is deleted.',
  fight: 'Two writers undo each other.',
  conflict: 'A server-side apply fails.',
  drift: 'A deployer shows a difference, or reverts it.',
};

export function worstFirst(
  one: Pick<Risk, 'effect' | 'basis'>,
  other: Pick<Risk, 'effect' | 'basis'>,
): number {
  return (
    EFFECTS.indexOf(one.effect) - EFFECTS.indexOf(other.effect) ||
    BASES.indexOf(one.basis) - BASES.indexOf(other.basis)
  );
}

/** The remedies of these risks as one shell script. All but the commands is a comment, and no step repeats. */
export function remedyScript(risks: readonly Risk[]): string {
  return uniq(risks.flatMap(({ remedy }) => remedy.map(pasteable))).join('\n');
}

export function riskAsJson(risk: Risk): Omit<Risk, 'remedy'> & { remedy: string } {
  return { ...risk, remedy: remedyScript([risk]) };
}
