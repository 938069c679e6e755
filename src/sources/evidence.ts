import { applicationName, APPLICATIONS, trackingOf, USUAL_NAMESPACE } from '../tools/hooks/argocd.ts';
import { ownerOf } from '../tools/owners.ts';
import { valueAt, type KubeObject } from '../objects/objects.ts';
import type { Subject } from '../objects/subject.ts';
import { keysOf } from '../diagnosis/assess.ts';
import { isForeign } from '../diagnosis/foreign.ts';
import type { ArgoApplication, Evidence } from '../diagnosis/hazard.ts';
import { mayBeCopiedPruneLabel, TANKA_LABEL } from '../diagnosis/prune-labels.ts';
import { revisionKindOf, rolloutsOf, type Rollout } from '../diagnosis/rollouts.ts';
import type { Input } from './input.ts';

// The creation and two changes. Fewer cannot show a pattern.
const FEWEST_GENERATIONS = 3;

interface Options extends Pick<Evidence, 'targets' | 'values'> {
  /** Also reads a single rollout, which can be no risk, for a view that lists them. */
  readonly everyRollout?: boolean;
}

/** Reads what the risks of an object depend on, and nothing for an object that has no suspect key. */
export class EvidenceReader {
  private trackings?: Map<string | undefined, ArgoApplication['tracking']>;

  constructor(
    private readonly input: Input,
    private readonly options: Options,
  ) {}

  async read(subject: Subject): Promise<Evidence> {
    const { targets, values, everyRollout = false } = this.options;
    const stored = this.input.storedIn(subject.namespace);
    const fights = stored.fightsOn(subject);
    return {
      targets,
      values,
      resources: await this.resources(subject, fights.length > 0),
      rollouts: await this.rollouts(subject, everyRollout),
      argoApplications: await this.argoApplications(subject),
      fights: fights.map(({ annotation }) => annotation),
      tagged: (annotation) => stored.isIgnoredByOwner({ subject, annotation, targets }),
    };
  }

  private async resources(subject: Subject, inFight: boolean): Promise<KubeObject[] | undefined> {
    const owner = ownerOf(subject);
    if (!owner) return undefined;
    // A deployer's settings matter only for a key that it declares.
    const matters =
      owner.role === 'deployer'
        ? Boolean(subject.detail?.overwritten.length)
        : inFight || keysOf(subject).some((key) => isForeign(subject, key));
    if (!matters) return undefined;
    const found: KubeObject[] = [];
    for (const query of owner.reads(subject, this.options.targets))
      found.push(
        ...(await this.input.find(query, "A risk may be shown although the owner's settings rule it out")),
      );
    return found;
  }

  private async rollouts(subject: Subject, every: boolean): Promise<Rollout[] | undefined> {
    const kind = revisionKindOf(subject);
    if (!kind || (subject.generation ?? Infinity) < (every ? 2 : FEWEST_GENERATIONS)) return undefined;
    const revisions = await this.input.revisionsOf(subject, kind);
    return revisions.length > 1 ? rolloutsOf(subject, revisions) : undefined;
  }

  private async argoApplications(subject: Subject): Promise<Map<string, ArgoApplication> | undefined> {
    const labels = subject.detail?.labels.filter(
      (label) => label.key !== TANKA_LABEL && mayBeCopiedPruneLabel(subject, label),
    );
    if (!labels?.length) return undefined;
    const applications = new Map<string, ArgoApplication>();
    for (const name of labels.flatMap(({ value }) => value || [])) {
      const find = (namespace?: string): Promise<readonly KubeObject[]> =>
        this.input.find({ ...APPLICATIONS, namespace, name }, 'Mistracked labels may be missed');
      // A person may have rights in Argo CD's own namespace alone.
      const found = (await find())[0] ?? (await find(USUAL_NAMESPACE))[0];
      const tracking = this.trackingOf(name);
      // Saved YAML is read as text throughout.
      const prunes = String(valueAt(found, ['spec', 'syncPolicy', 'automated', 'prune'])) === 'true';
      if (found ?? tracking) applications.set(name, { tracking, prunes });
    }
    return applications;
  }

  /** The objects that an Application really deployed show that it exists, and how it tracks them. */
  private trackingOf(application: string): ArgoApplication['tracking'] {
    this.trackings ??= new Map(
      this.input.subjects
        .filter((subject) => ownerOf(subject)?.id === 'argocd')
        .map((subject) => [applicationName(subject), trackingOf(subject) ? 'annotation' : 'label']),
    );
    return this.trackings.get(application);
  }
}
