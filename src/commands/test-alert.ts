import { randomUUID } from 'node:crypto';
import { Command } from 'commander';
import type { Alert } from '../guard/reporting/alerts/alert.ts';
import { describeReply, post } from '../guard/reporting/alerts/post.ts';
import { destinationsOf, type Destination } from '../guard/reporting/alerts/receivers.ts';
import { UserError } from '../errors.ts';
import {
  checkNamespace,
  loadKubeConfig,
  namespaceOf,
  NoKubeconfig,
  type ClusterOptions,
} from '../kube/kubeconfig.ts';
import { printable } from '../text/escape.ts';
import { isoTime } from '../time.ts';
import { chooseConfig, withInstalled, type ConfigOptions } from './common/installed.ts';
import {
  examples,
  print,
  withCluster,
  withConfig,
  withOutput,
  type OutputOptions,
} from './common/options.ts';
import { writeData } from './common/output.ts';

interface Answer {
  readonly name: string;
  readonly type: string;
  readonly delivered: boolean;
  readonly answer: string;
}

export function command(): Command {
  return withOutput(withInstalled(withConfig(withCluster(new Command('test-alert')))))
    .description('send a sample alert to every receiver, and show each response')
    .addHelpText(
      'after',
      `\nWithout --installed it contacts no cluster: the namespace only goes into the sample.
Exits 0 if every receiver accepted the sample, 1 if one did not, 2 on an error.
${examples(
  'annotation-guard test-alert -n shop -c guard.yaml',
  'kubectl exec -n shop deploy/annotation-guard -- annotation-guard test-alert -c /etc/annotation-guard/config.yaml',
)}`,
    )
    .action(async (options: ConfigOptions & OutputOptions) => {
      const destinations = await destinationsIn(options);
      const alerts = [sampleAlert(sampleNamespace(options))];
      const answers = await Promise.all(
        destinations.map(async ({ label, receiver, endpoint }): Promise<Answer> => {
          const { result, detail } = await post(endpoint, { id: randomUUID(), alerts, dropped: 0 });
          return { name: label, type: receiver.type, delivered: result === 'delivered', answer: detail };
        }),
      );
      if (!answers.every(({ delivered }) => delivered)) process.exitCode = 1;
      if (options.output === 'table') print(table(answers));
      else await writeData(options.output, { receivers: answers });
    });
}

async function destinationsIn(options: ConfigOptions): Promise<Destination[]> {
  const {
    config: { alerts },
    label,
  } = await chooseConfig(options);
  if (label === undefined) {
    throw new UserError(`the built-in configuration has no receivers. Pass the guard's file with -c FILE.`);
  }
  if (alerts.length > 0) return destinationsOf(alerts, process.env);
  throw new UserError(
    `${label} has no receivers. Add one, such as: alerts: [{ type: slack, urlEnv: SLACK_WEBHOOK_URL }]`,
  );
}

function sampleAlert(namespace: string): Alert {
  return {
    id: 'test',
    status: 'notice',
    type: 'test',
    severity: 'info',
    namespace,
    keys: [],
    writers: [],
    summary: 'This is a test from annotation-guard.',
    next: 'No action is needed.',
    startsAt: isoTime(Date.now()),
  };
}

/** Alertmanager routes by namespace, so the sample carries the one that a guard would have. */
function sampleNamespace(options: ClusterOptions): string {
  if (options.namespace !== undefined) return checkNamespace(options.namespace);
  try {
    return namespaceOf(options, loadKubeConfig(options, process.env));
  } catch (error) {
    if (error instanceof NoKubeconfig) return 'default';
    throw error;
  }
}

function table(answers: readonly Answer[]): string {
  const rows: [string, string, string][] = [['RECEIVER', 'RESULT', 'ANSWER']];
  for (const { name, delivered, answer } of answers) {
    rows.push([
      printable(name),
      delivered ? 'delivered' : 'failed',
      delivered ? answer : describeReply(answer),
    ]);
  }
  const width = Math.max(...rows.map(([name]) => name.length));
  return rows
    .map(([name, result, answer]) => `${name.padEnd(width)}  ${result.padEnd(9)}  ${answer}`)
    .join('\n');
}
