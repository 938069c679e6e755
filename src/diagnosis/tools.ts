import { ownerOf } from '../tools/owners/registry.ts';
import { isKubernetes } from '../objects/managers.ts';
import { heldByOwner, type Key, type Subject } from '../objects/subject.ts';
import { writerOfKey } from '../tools/writers/registry.ts';

/** Manager names are self-declared, so only the distinctive ones are here. */
const MANAGERS: readonly (readonly [RegExp, string])[] = [
  [/^kubectl($|-)/, 'kubectl'],
  [/^annotation-guard$/, 'annotation-guard'],
  [/^helm$/, 'Helm'],
  [/^argocd($|-)/, 'Argo CD'],
  [/^(kustomize-controller|helm-controller|flux-client-side-apply)$/, 'Flux'],
  [/^(Terraform|HashiCorp)$/, 'Terraform'],
  [/^pulumi-kubernetes/, 'Pulumi'],
  [/^rancher$/, 'Rancher'],
];

export function toolOfManager(manager: string): string | undefined {
  return isKubernetes(manager) ? 'Kubernetes' : MANAGERS.find(([name]) => name.test(manager))?.[1];
}

/** The tool that wrote a key: by the manager's name, or else by the key's. */
export function toolOf(subject: Subject, key: Key): string | undefined {
  const owner = heldByOwner(subject, key) ? ownerOf(subject) : undefined;
  return (
    key.writers.map(toolOfManager).find(Boolean) ??
    writerOfKey(key.key, subject)?.tool ??
    key.known?.tool ??
    owner?.name
  );
}
