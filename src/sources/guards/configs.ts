import { attempt, memoize } from 'es-toolkit';
import { allowlistIn, configIn } from '../../config/namespaces.ts';
import type { Config } from '../../config/schema.ts';
import { messageOf, UserError } from '../../errors.ts';
import { GUARD_NAME, textAt, type KubeObject } from '../../objects/objects.ts';
import { deployed } from './deployment.ts';
import { found, type GuardObjects } from './objects.ts';

const FILE = 'config.yaml';

export function configTextIn(configMap: KubeObject): { text: string; label: string } {
  const label = `ConfigMap ${configMap.metadata.namespace}/${GUARD_NAME}`;
  const text = textAt(configMap, ['data', FILE]);
  if (text !== undefined) return { text, label };
  throw new UserError(`${label} has no "${FILE}". Pass the guard's configuration with -c.`);
}

export interface InstalledConfig<Receiver = unknown> {
  /** As the guard applies it in the namespace. Absent if it is invalid, or the user cannot read it. */
  readonly config?: Config<Receiver>;
  /** Why the home's configuration is invalid. */
  readonly invalid?: string;
  /** Why the team's allowlist is invalid. */
  readonly invalidAllowlist?: string;
  /** Whether `config` lacks a team's allowlist that the user may not read. */
  readonly partial?: boolean;
}

/** The configuration that each guard uses in each of its namespaces. A home's is parsed once. */
export class InstalledConfigs<Receiver = unknown> {
  constructor(
    private readonly objects: GuardObjects,
    private readonly parse: (text: string, label: string) => Config<Receiver>,
  ) {}

  async of(namespace: string, home: string): Promise<InstalledConfig<Receiver>> {
    const { config, invalid } = await this.atHome(home);
    return { ...(await this.applied(namespace, config)), invalid };
  }

  /** Applies `auditNamespaces` and the team's allowlist to a configuration. */
  async applied(namespace: string, config: Config<Receiver> | undefined): Promise<InstalledConfig<Receiver>> {
    // Without the configuration, the allowlist may still be the reason why nothing happens.
    const matters = config?.teamAllowlists ?? true;
    const allowlist = matters ? await this.objects.get('allowlist', namespace) : undefined;
    const [error, entries] = attempt(() =>
      allowlist && allowlist !== 'forbidden' ? allowlistIn(allowlist) : [],
    );
    return {
      config: config && configIn(namespace, config, entries ?? 'unknown'),
      invalidAllowlist: entries ? undefined : messageOf(error),
      partial: allowlist === 'forbidden',
    };
  }

  /** As it is written, for all of that guard's namespaces. */
  readonly atHome = memoize(async (home: string): Promise<InstalledConfig<Receiver>> => {
    const configMap = found(await this.objects.get('config', home));
    if (!configMap) return {};
    const deployment = found(await this.objects.get('deployment', home));
    try {
      const { text, label } = configTextIn(configMap);
      const config = this.parse(text, label);
      return { config: deployment && deployed(deployment).dryRun ? { ...config, mode: 'audit' } : config };
    } catch (error) {
      if (error instanceof UserError) return { invalid: error.message };
      throw error;
    }
  });
}
