import { toAlert } from '../../src/guard/reporting/alerts/alert.ts';
import { destinationsOf, receiverSchema } from '../../src/guard/reporting/alerts/receivers.ts';
import { NOTICES } from '../../src/guard/outcomes/outcome.ts';

export function report(type, name = 'db', fields = {}) {
  return {
    type,
    object: { type: { group: 'apps', kind: 'StatefulSet' }, name, uid: `uid-${name}` },
    keys: ['example.com/status'],
    writers: ['stamper'],
    owner: 'zalando',
    summary: `Something about ${name}.`,
    next: 'Do something.',
    ...fields,
  };
}

export function alert(type, name = 'db', { status = type in NOTICES ? 'notice' : 'firing', ...fields } = {}) {
  return toAlert('shop', status, report(type, name, fields), name, Date.now());
}

export const notice = (...args) => ({ event: 'notice', report: report(...args) });

export function condition(event, type, name = 'db', fields = {}) {
  return { event, scope: name, since: 0, report: report(type, name, fields) };
}

export function destinations(receivers, environment = {}) {
  return destinationsOf(
    receivers.map((receiver) => receiverSchema.parse(receiver)),
    environment,
  );
}

export const times = (amount, make) => Array.from({ length: amount }, (_, index) => make(index));
