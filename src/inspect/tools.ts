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

/** The tool that a key belongs to, by its name, or else by its writer. */
export function toolOf(subject: Subject, annotation: Annotation): string | undefined {
  if (annotation.known) return annotation.known.tool;
  const byManager = MANAGERS.find(([name]) => annotation.writers.some((writer) => name.test(writer)));
  return byManager?.[1] ?? (heldByOwner(subject, annotation) ? ownerOf(subject)?.name : undefined);
}
