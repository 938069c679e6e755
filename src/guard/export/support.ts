/** Which parts of a configuration a policy can carry out. */
import type { Config } from '../../config/schema.ts';
import { UserError } from '../../errors.ts';
import type { Rule } from '../../policy/policy.ts';
import { truncate } from '../../text/phrases.ts';
import { isoTime } from '../../time.ts';
import { isExported } from './verdicts.ts';

/** Refuses what no flag can skip, since the policy would then remove what the guard keeps. */
export function checkExportable({ mode, teamAllowlists }: Config): void {
  if (mode === 'audit')
    throw new UserError(
      'the configuration has "mode: audit", and a policy can only enforce. "scan" shows what it would remove. Then set "mode: enforce".',
    );
  if (teamAllowlists)
    throw new UserError(
      'the configuration has "teamAllowlists", and a policy cannot read the teams\' ConfigMaps, so it would remove keys that they allow. Move their entries to "allow", or use the webhook.',
    );
}

/** Each part that CEL cannot decide, with its nearest equivalent. */
export function unsupportedParts({ rules, unlisted }: Config): string[] {
  const parts = rules.flatMap((rule) => {
    const problem = whyUnsupported(rule);
    return problem ? `rule "${truncate(rule.name, 100)}" ${problem}` : [];
  });
  if (unlisted.action === 'remove' || unlisted.action === 'tag')
    parts.push(
      `"unlisted" has "action: ${unlisted.action}", and a policy cannot count objects or stop itself. Nearest: rules that name the keys, which "init" drafts.`,
    );
  return parts;
}

function whyUnsupported(rule: Rule): string | undefined {
  if (rule.action === 'report' || isExported(rule)) return undefined;
  return rule.action === 'tag'
    ? 'has "action: tag", and a policy cannot write an owner\'s setting. Nearest: "action: remove", or leave the rule to the controller.'
    : 'has "outside: applications", and a policy cannot read Applications. Nearest: "outside: { selector: KEY=VALUE }" with the labels that they select.';
}

/** Where the policy that is exported differs from the webhook. */
export function caveats({ allow, preserve, auditNamespaces }: Config, now: number): string[] {
  const expiring = allow.flatMap(({ until }, index) =>
    until !== undefined && now < until
      ? `Entry ${index + 1} of "allow" ends at ${isoTime(until)}, but a policy cannot check the time. Export again after that.`
      : [],
  );
  const restoring = preserve.some(({ action }) => action === 'restore');
  return [
    ...expiring,
    ...(restoring
      ? [
          'The policy does not stop the deletion of a "preserve" key. The controller restores annotations and labels, and only the webhook keeps a finalizer.',
        ]
      : []),
    ...(auditNamespaces ? ['The policy leaves out the namespaces that "auditNamespaces" matches.'] : []),
  ];
}
