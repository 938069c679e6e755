import type { OutgoingHttpHeaders } from 'node:http';
import { UserError } from '../errors.ts';

export interface Impersonation {
  readonly as?: string;
  readonly 'as-uid'?: string;
  readonly 'as-groups'?: readonly string[] | null;
  readonly 'as-user-extra'?: Readonly<Record<string, readonly string[] | null>> | null;
}

export function impersonationHeaders(user: Impersonation = {}): OutgoingHttpHeaders {
  const fields: [string, readonly string[] | null | undefined][] = [
    ['user', user.as ? [user.as] : []],
    ['uid', user['as-uid'] ? [user['as-uid']] : []],
    ['group', user['as-groups']],
  ];
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {}))
    fields.push([`extra-${escapeKey(key)}`, values]);
  const given = fields.filter(([, values]) => values?.length);
  // To go on would use the account's own rights, which are wider than those that were asked for.
  if (given.length > 0 && !user.as) {
    throw new UserError(
      `--as-group, or the kubeconfig's as-groups, as-uid or as-user-extra, is set without "as". Add --as USER or "as: USER", or remove them.`,
    );
  }
  return Object.fromEntries(given.map(([name, values]) => [`impersonate-${name}`, values?.map(asUtf8)]));
}

/** The API server undoes this, so that a key can hold what a header's name cannot. */
function escapeKey(key: string): string {
  return encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
}

/** Node writes each character of a header as one byte, and the API server reads UTF-8. */
function asUtf8(value: string): string {
  return Buffer.from(String(value)).toString('latin1');
}
