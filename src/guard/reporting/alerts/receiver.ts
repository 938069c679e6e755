import * as z from 'zod';
import { choice, someOf, text } from '../../../config/fields.ts';
import { UserError } from '../../../errors.ts';
import {
  SEVERITIES,
  SEVERITY_OF,
  severityOf,
  type Report,
  type ReportType,
  type Severity,
} from '../../outcomes/outcome.ts';
import type { Batch } from './alert.ts';

/** One address that takes alerts. Its URL and headers may be secret, and are never shown. */
export interface Endpoint {
  readonly url: URL;
  /** Whether it must hear again and again that a condition still fires. */
  readonly forgets?: boolean;
  readonly mostPerRequest: number;
  /** The most time between two messages while alerts keep coming. */
  readonly longestPause: number;
  /** The only bodies of a refusal that may be shown. */
  readonly reasons?: readonly string[];
  /** Called again for each retry. */
  request(batch: Batch): { body: string; headers?: Record<string, string> };
}

export interface Receiver {
  readonly type: string;
  readonly name?: string;
  readonly minSeverity: Severity;
  readonly types?: readonly ReportType[];
  readonly labels?: Readonly<Record<string, string>>;
  /** Throws UserError if a secret is missing. */
  endpoints(environment: NodeJS.ProcessEnv): Endpoint[];
}

const IDENTIFIER = /^[A-Za-z_]\w*$/;
const OWN_LABELS = ['alertname', 'type', 'severity', 'namespace', 'kind', 'name', 'id'];

const labelValue = z.preprocess((typed) => (typeof typed === 'boolean' ? String(typed) : typed), text);

export const commonFields = {
  name: text.optional().describe('Names the receiver in logs and metrics.'),
  minSeverity: choice(...SEVERITIES).default('info'),
  types: someOf(choice(...(Object.keys(SEVERITY_OF) as [ReportType])))
    .optional()
    .describe('Only alerts of these types.'),
  labels: z
    .record(z.string().regex(IDENTIFIER), labelValue, {
      error: 'write labels as name: value, with names of letters, digits and "_".',
    })
    .refine((labels) => !OWN_LABELS.some((name) => name in labels), {
      error: `the guard sets these labels itself: ${OWN_LABELS.join(', ')}. Choose another name.`,
    })
    .optional()
    .describe('Labels for every alert, such as the name of the cluster.'),
};

function isHttpUrl(url: string): boolean {
  return URL.canParse(url) && /^https?:$/.test(new URL(url).protocol);
}

export const httpUrl = z
  .string()
  .refine(isHttpUrl, { error: 'write a URL that starts with http:// or https://.', abort: true })
  .refine((url) => new URL(url).password === '', {
    error: 'do not put a password in the configuration. Use the field that names an environment variable.',
  });

export const variableName = z
  .string()
  .regex(IDENTIFIER, { error: 'write the name of an environment variable, not its value.' });

/** Many tokens are valid names too, but no name has so long a word with a digit in it. */
function looksLikeToken(name: string): boolean {
  return name.split('_').some((word) => word.length >= 20 && /\d/.test(word));
}

export function secretFrom(environment: NodeJS.ProcessEnv, name: string): string {
  // A Secret made from a file usually ends in a newline.
  const value = environment[name]?.trim();
  if (value) return value;
  throw new UserError(
    looksLikeToken(name)
      ? '"alerts" names an environment variable that is not set, and looks like a token. Write the name of a variable, not its value, and give that to the pod from a Secret.'
      : `the environment variable ${name}, which "alerts" names, is empty or not set. Give it to the pod from a Secret.`,
  );
}

export function urlFrom(environment: NodeJS.ProcessEnv, name: string): URL {
  const url = secretFrom(environment, name);
  if (isHttpUrl(url)) return new URL(url);
  throw new UserError(
    `the environment variable ${name} does not hold a URL that starts with http:// or https://.`,
  );
}

export function wants({ minSeverity, types }: Receiver, report: Report): boolean {
  return (
    SEVERITIES.indexOf(severityOf(report)) >= SEVERITIES.indexOf(minSeverity) &&
    (types?.includes(report.type) ?? true)
  );
}
