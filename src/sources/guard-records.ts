import { groupBy } from 'es-toolkit';
import type { Config } from '../config/schema.ts';
import type { StoredInputs } from '../guard/controller/verdicts.ts';
import { stopReports } from '../guard/outcomes/stop-reports.ts';
import type { Case } from '../tools/fixes.ts';
import { builtInOwnerOf } from '../tools/owners.ts';
import { settingId } from '../policy/tagging.ts';
import { REFUSALS, stopsInForce, writeGate, type Refusal, type Stops } from '../policy/gate.ts';
import { isActionable, isUnlistedRemoval, type Judgement } from '../policy/judge.ts';
import { isMasked } from '../objects/masks.ts';
import { GUARD_NAME, type KubeObject } from '../objects/objects.ts';
import { findAnnotation, objectId, type Annotation, type Subject } from '../objects/subject.ts';
import { decodeControl, exemptKeysByObject, type Control } from '../state/control.ts';
import { CONTROL_NAME, HOME_ANNOTATION, STATE_NAME, UnreadableState } from '../state/format.ts';
import { readJournal, type Journal } from '../state/journal-pages.ts';
import {
  decodeState,
  heldUntil,
  tagId,
  type Fight,
  type RepeatedKey,
  type TagRecord,
} from '../state/stored.ts';
import { isoSeconds } from '../time.ts';
import type { Related } from './related.ts';

interface NamespaceRecords {
  /** Absent if the ConfigMap is damaged. */
  control?: Control;
  exempt?: Map<string, Set<string>>;
  stops: Stops;
  overwritten?: Map<string, Set<string>>;
  tags?: Map<string, TagRecord>;
  /** Until when the breaker holds each key, by "OBJECT KEY". */
  holds?: Map<string, number>;
  /** The keys that are in a fight, by object. */
  fights?: Partial<Record<string, RepeatedKey[]>>;
}

/** Why the running guard does not carry out an action now. */
export interface Withheld {
  readonly by: Refusal | 'hold';
  readonly reason: string;
}

const NO_RECORDS: NamespaceRecords = { control: decodeControl(undefined), stops: {} };

/** What the guard's own ConfigMaps add to a verdict, so that a command agrees with the running guard. */
export class GuardRecords {
  /** The state ConfigMap of each namespace where it could be read. */
  readonly states = new Map<string, KubeObject>();
  /** The ConfigMap with the guard's configuration, in each namespace that has one. */
  readonly installed = new Map<string, KubeObject>();
  /** The namespaces whose state names the home of a guard that serves several. */
  readonly shared = new Set<string>();
  private readonly namespaces = new Map<string, NamespaceRecords>();

  constructor(
    configMaps: readonly KubeObject[],
    private readonly notes: Set<string>,
  ) {
    for (const configMap of configMaps) {
      try {
        this.add(configMap);
      } catch (error) {
        if (!(error instanceof UnreadableState)) throw error;
        const { name, namespace = '' } = configMap.metadata;
        if (Object.values(configMap.data ?? {}).some((text) => isMasked(String(text)))) {
          notes.add(
            `The input hides the data of ConfigMap ${name}, so what the guard stores there is left out.`,
          );
          continue;
        }
        notes.add(error.message);
        if (name === CONTROL_NAME)
          this.namespaces.set(namespace, { ...this.of(namespace), control: undefined });
      }
    }
  }

  /** The journal of a namespace, or what it holds of one object. Its pages are read only now. */
  async journal(namespace: string, related: Related, object?: string): Promise<Journal> {
    const state = this.states.get(namespace);
    const hasPages = decodeState(state).journal.pages !== undefined;
    const page = async (name: string): Promise<KubeObject | undefined> => {
      const query = { group: '', kind: 'ConfigMap', namespace, name };
      return hasPages
        ? (await related.find(query, "The journal's older entries are left out"))[0]
        : undefined;
    };
    const journal = await readJournal(async (name) => (name === STATE_NAME ? state : page(name)), { object });
    if (journal.problems.length > 0) this.notes.add(`The journal of "${namespace}" is shown only in part.`);
    return journal;
  }

  inputsFor(subject: Subject): Pick<StoredInputs, 'exempt' | 'overwritten' | 'tags'> {
    const { exempt, overwritten, tags } = this.of(subject.namespace);
    return { exempt: exempt?.get(objectId(subject)), overwritten: overwritten?.get(subject.uid), tags };
  }

  withheld(
    subject: Subject,
    { annotation, decision }: Judgement,
    config: Config,
    now: number,
  ): Withheld | undefined {
    if (!isActionable(decision)) return undefined;
    const { control, stops, holds } = this.of(subject.namespace);
    const write = {
      via: 'patch',
      terminating: subject.deleting,
      unlisted: isUnlistedRemoval(decision),
    } as const;
    // An action already means "would" in audit mode.
    const refusal = writeGate(write, { config: { ...config, mode: 'enforce' }, control, stops }, now);
    if (refusal) return { by: refusal, reason: REFUSALS[refusal] };

    const until = holds?.get(`${objectId(subject)} ${annotation.key}`) ?? 0;
    if (until <= now) return undefined;
    return {
      by: 'hold',
      reason: `The key is in a fight, so the guard is waiting until ${isoSeconds(until)}.`,
    };
  }

  /** Each with the annotation as it is on the object, or as the guard last saw it. */
  fightsOn(subject: Subject): { annotation: Annotation; fight: Fight }[] {
    const records = this.of(subject.namespace).fights?.[objectId(subject)] ?? [];
    return records.flatMap(({ key, fight }) => {
      if (!fight) return [];
      const absent = {
        key,
        location: 'metadata',
        writers: fight.writers,
        declared: false,
        known: subject.tools.catalogueEntry(key),
      } as const;
      return { annotation: findAnnotation(subject, key) ?? absent, fight };
    });
  }

  /** Whether the guard has seen the owner start with the key in its ignore list. Undefined without a tag. */
  isIgnoredByOwner(of: Case): boolean | undefined {
    const { tags } = this.of(of.subject.namespace);
    const setting =
      tags?.size && !of.annotation.label ? builtInOwnerOf(of.subject)?.hook.setting?.(of, true) : undefined;
    if (typeof setting !== 'object' || setting.effect !== 'ignores') return undefined;
    return tags?.get(tagId({ setting: settingId(setting), key: of.annotation.key }))?.inForce;
  }

  /** A sentence for each pause and stop in force, whether or not a key waits for it. */
  stopNotes(configFor: (namespace: string) => Config, now: number): string[] {
    return [...this.namespaces].flatMap(([namespace, { control, stops }]) =>
      (control
        ? stopReports(namespace, stopsInForce(stops, control.resumed, configFor(namespace)), control, now)
        : []
      ).map(({ summary, next }) => `In "${namespace}": ${summary} ${next}`),
    );
  }

  private of(namespace: string): NamespaceRecords {
    return this.namespaces.get(namespace) ?? NO_RECORDS;
  }

  private add(configMap: KubeObject): void {
    const { name, namespace = '' } = configMap.metadata;
    const set = (records: Partial<NamespaceRecords>): void =>
      void this.namespaces.set(namespace, { ...this.of(namespace), ...records });

    if (name === GUARD_NAME) this.installed.set(namespace, configMap);
    if (name === CONTROL_NAME) {
      const control = decodeControl(configMap);
      set({ control, exempt: exemptKeysByObject(control) });
    }
    if (name !== STATE_NAME) return;
    if (configMap.metadata.annotations?.[HOME_ANNOTATION]) this.shared.add(namespace);
    const { stops, overwritten, tags, breaker } = decodeState(configMap);
    this.states.set(namespace, configMap);
    set({
      stops,
      overwritten: new Map(overwritten.map(({ uid, keys }) => [uid, new Set(keys)])),
      tags: new Map(tags.map((record) => [tagId(record), record])),
      fights: groupBy(
        breaker.filter(({ fight }) => fight),
        ({ object }) => object,
      ),
      holds: new Map(breaker.map(({ object, key, fight }) => [`${object} ${key}`, heldUntil(fight)])),
    });
  }
}
