/** The reference of alert types and metrics. */
import { groupBy, pascalCase, uniq } from 'es-toolkit';
import { CONDITIONS, NOTICES } from '../../src/guard/outcomes/outcome.ts';
import type { WatchHealth } from '../../src/guard/outcomes/watch-health.ts';
import { Metrics } from '../../src/guard/reporting/metrics.ts';
import { code, list, plain, table } from './markdown.ts';

export function alertTypes(): string {
  const link = (type: string): string =>
    `[\`${type}\`](../runbooks.md#annotationguard${pascalCase(type).toLowerCase()})`;
  const rows = Object.entries({ Conditions: CONDITIONS, Notices: NOTICES }).flatMap(([sort, types]) => {
    const bySeverity = groupBy(Object.entries(types), ([, severity]) => severity);
    return ['critical', 'warning', 'info']
      .filter((severity) => severity in bySeverity)
      .map(
        (severity) => `${sort}, ${severity}: ${bySeverity[severity].map(([type]) => link(type)).join(', ')}.`,
      );
  });
  return list(rows);
}

export async function metrics(): Promise<string> {
  const all = new Metrics({
    version: '',
    home: 'home',
    byNamespace: false,
    isLeading: () => true,
    health: { synced: new Map() } as WatchHealth,
    scopes: new Map(),
  });
  all.expectReceiver('receiver');
  // The webhook adds this one when it starts. test/telemetry/metrics.test.ts compares the page with what is served.
  all.gauge('certificate_expiry_timestamp_seconds', "When the webhook's certificate expires.", () => 0);

  const rows = await Promise.all(
    all.registry.getMetricsAsArray().map(async (metric) => {
      const { values } = await metric.get();
      const results = uniq(values.flatMap(({ labels }) => labels.result ?? []));
      const labels = metric.labelNames.map((name) =>
        name === 'result' ? `\`result\` (${results.join(', ')})` : code([name]),
      );
      return [code([metric.name.replace('annotation_guard_', '')]), labels.join(', '), plain(metric.help)];
    }),
  );
  return table(['Metric', 'Labels', 'Meaning'], rows);
}
