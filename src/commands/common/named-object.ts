import type { Connection } from '../../kube/client.ts';
import { discoverGuardable } from '../../kube/discovery.ts';
import { ResourceClient } from '../../kube/resource-client.ts';
import { objectId } from '../../objects/subject.ts';
import { parseObjectArgument } from './options.ts';

export interface NamedObject {
  readonly collection: ResourceClient;
  readonly name: string;
  /** As the journal and the exemptions spell it. */
  readonly id: string;
}

/** Resolves a KIND/NAME argument. The object need not exist. */
export async function namedObject({ client, namespace }: Connection, argument: string): Promise<NamedObject> {
  const { kind, name } = parseObjectArgument(argument);
  const type = await discoverGuardable(client, kind);
  return { collection: new ResourceClient(client, type, namespace), name, id: objectId({ type, name }) };
}
