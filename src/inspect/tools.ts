import { ownerOf } from '../owners/registry.ts';
import { heldByOwner, type Annotation, type Subject } from '../policy/subject.ts';

/** Manager names are self-declared, so only the distinctive ones are here. */
const MANAGERS: readonly (readonly [RegExp, string])[] = [
  [/^kubectl($|-)/, 'kubectl'],
  [/^(kube-controller-manager|kube-scheduler|kubelet)$/, 'Kubernetes'],
  [/^annotation-guard$/, 'annotation-guard'],
  [/^helm$/, 'Helm'],
  [/^argocd($|-)/, 'Argo CD'],
  [/^(kustomize-controller|helm-controller|flux-client-side-apply)$/, 'Flux'],
  [/^(Terraform|HashiCorp)$/, 'Terraform'],
  [/^pulumi-kubernetes/, 'Pulumi'],
  [/^rancher$/, 'Rancher'],
];

/** The tool that wrote a key: by the manager's name, or else by the key's. */
export function toolOf(subject: Subject, annotation: Annotation): string | undefined {
  const byManager = MANAGERS.find(([name]) => annotation.writers.some((writer) => name.test(writer)));
  const owner = heldByOwner(subject, annotation) ? ownerOf(subject) : undefined;
  return byManager?.[1] ?? annotation.known?.tool ?? owner?.name;
}
