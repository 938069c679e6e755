import { uniq } from 'es-toolkit';
import type { Kind } from '../../objects/kinds.ts';
import type { KubeObject } from '../../objects/objects.ts';
import { perSubject } from '../../objects/per-subject.ts';
import { toSubject, type Subject } from '../../objects/subject.ts';
import { argoCd } from './argocd.ts';
import { databaseOperators } from './database-operators.ts';
import { defineOwner } from './define.ts';
import { fleet, helm, kapp, pulumi } from './deployers.ts';
import { fluxHelm, fluxKustomize } from './flux.ts';
import { MANAGED_BY, owningReference, type Owner } from './owner.ts';
import { perconaMongoDb, perconaMySql, perconaXtraDb } from './percona.ts';
import { platformOperators } from './platform-operators.ts';
import { recogniser } from './shortlist.ts';
import { strimzi } from './strimzi.ts';
import { terraform, terraformManifest } from './terraform.ts';
import { unlistedOperator } from './unlisted-operator.ts';
import { zalando } from './zalando.ts';

// Zalando is first: its objects can carry the ownerReferences of whatever made the postgresql resource.
export const OPERATORS: readonly Owner[] = [
  zalando,
  strimzi,
  perconaMongoDb,
  perconaXtraDb,
  perconaMySql,
  ...databaseOperators,
  ...platformOperators,
].map((profile) => defineOwner('operator', profile));

// Helm is last: the others leave its marks too.
export const DEPLOYERS: readonly Owner[] = [
  argoCd,
  fluxHelm,
  fluxKustomize,
  fleet,
  kapp,
  terraformManifest,
  terraform,
  pulumi,
  helm,
].map((profile) => defineOwner('deployer', profile));

const operatorsOf = recogniser(OPERATORS);
const deployersOf = recogniser(DEPLOYERS);

/** The operator or deployer of this object, if the tables list it. */
export const ownerOf = perSubject((subject): Owner | undefined => {
  // An object that another resource owns has only inherited a deployer's marks.
  return operatorsOf(subject)[0] ?? (owningReference(subject) ? undefined : deployersOf(subject)[0]);
});

export function operatorOf(subject: Subject): Owner | undefined {
  const owner = ownerOf(subject);
  return owner?.role === 'operator' ? owner : undefined;
}

/** Who reacts to a change of this object: a listed owner, or an operator that the object itself names. */
export function mainOwnerOf(subject: Subject): Owner | undefined {
  return ownerOf(subject) ?? unlistedOperator(subject);
}

/** The owner's name for people, or else the manager that made the object. */
export function ownerName(subject: Subject): string | undefined {
  return mainOwnerOf(subject)?.name ?? subject.owners[0];
}

/** An object as every verdict sees it. An operator may hold no field of a Pod or a claim but its own keys. */
export function readSubject(type: Kind, object: KubeObject): Subject {
  const subject = toSubject(type, object);
  // Every operator whose marks are there, so that a new entry in the tables never takes a shield away.
  const operators = operatorsOf(subject);
  if (operators.length === 0) return subject;
  // A Go client names its manager after the binary, which is often what this label says.
  const label = subject.labels[MANAGED_BY] ?? [];
  const managers = operators.flatMap((operator) => operator.managers ?? []);
  // Until a listed manager shows up, the operator may be running under another name.
  const isSeen = object.metadata.managedFields?.some(({ manager = '' }) => managers.includes(manager));
  return {
    ...subject,
    operatorManagers: uniq(subject.operatorManagers.concat(managers, label)),
    operatorHidden: subject.operatorHidden && !isSeen,
  };
}
