import { Command, Option } from 'commander';
import { identity } from 'es-toolkit';
import { filter, from, fromEvent, merge, NEVER, takeUntil, timer, type Observable } from 'rxjs';
import { UserError } from '../errors.ts';
import { fileLabel, type Chunks } from '../files.ts';
import { openLogs, type LogFile } from '../sources/audit/files.ts';
import { replayLog } from '../sources/audit/log.ts';
import { findBuiltIn } from '../objects/kinds.ts';
import { onceLabelled } from '../sources/labelled.ts';
import { followCluster, Health, openCollections, type HealthEvent } from '../sources/watch/cluster.ts';
import { note, type StreamEvent } from '../sources/watch/events.ts';
import { Recorder } from '../sources/watch/recorder.ts';
import { newRedaction, withBulkHashed, type Redact } from '../sources/watch/redaction.ts';
import { Replay, type Selection } from '../sources/watch/replay.ts';
import { WatchSession } from '../sources/watch/session.ts';
import { connect } from '../kube/client.ts';
import type { ClusterOptions } from '../kube/kubeconfig.ts';
import { assessConflicts } from '../diagnosis/assess.ts';
import { worstFirst } from '../diagnosis/assessment.ts';
import { riskAsJson } from '../views/json.ts';
import { clearStatus } from '../status-row.ts';
import { printable } from '../text/escape.ts';
import { count, shortList } from '../text/phrases.ts';
import type { Tools } from '../tools/tools.ts';
import { parseTimeout, spellDuration } from '../time.ts';
import { loadConfig } from './common/configuration.ts';
import { writeData } from './common/output.ts';
import {
  collect,
  examples,
  parseObjectArgument,
  withCluster,
  withOutput,
  type OutputOptions,
} from './common/options.ts';
import { withAllNamespaces, withKinds } from './common/input.ts';
import { showStatus, withProgress } from './common/progress.ts';
import { printNotes, terminalOf, writeLines } from '../views/terminal/output.ts';
import { newsLines, statusText, summaryLines, type Display } from '../views/terminal/watch.ts';

interface WatchOptions extends ClusterOptions, OutputOptions {
  readonly allNamespaces?: boolean;
  readonly kinds?: readonly string[];
  readonly selector?: string;
  readonly filename?: readonly string[];
  readonly config?: string;
  readonly for?: number;
  readonly record?: string;
  readonly recordValues?: boolean;
  readonly values?: boolean;
}

interface Stream {
  readonly events$: Observable<StreamEvent | HealthEvent>;
  /** "namespace shop", or a file's name. */
  readonly origin: string;
  /** The kinds whose watches have yet to open. */
  readonly kinds: readonly string[];
  readonly replay?: Replay;
}

interface Result {
  readonly session: WatchSession;
  /** What was watched or read, to start the summary. */
  readonly seen: string;
  readonly blind: boolean;
  readonly printed: boolean;
}

export function command(): Command {
  const base = withAllNamespaces(withCluster(new Command('watch')));
  return withOutput(withKinds(base, 'workloads, svc, ing, cm, pvc and sa; with -f, every kind'))
    .description("watch for tools that undo each other's changes, and show the fix")
    .argument('[KIND/NAME]', 'only this object')
    .addOption(
      new Option('--for <duration>', 'stop after this long, such as 10m (default: at Ctrl-C)').argParser(
        parseTimeout,
      ),
    )
    .option('--record <file>', 'save the events, with all values hashed but the few that the analysis reads')
    .option('--record-values', 'hash nothing in the recording, which then holds any secret in the objects')
    .option(
      '-f, --filename <path>',
      'instead of a cluster, read a recording, or audit logs: files, a folder or a .tar.gz; - is standard input',
      collect,
    )
    .option('-c, --config <file>', 'a configuration, for its "tools"; - is standard input')
    .option('--values', 'show the values of changed fields, which may be confidential')
    .addHelpText('after', '\nExits 0 if it observed no risk, 1 if it did, and 2 on an error.')
    .addHelpText(
      'after',
      examples(
        'annotation-guard watch -n shop',
        'annotation-guard watch -A --for 10m --record events.jsonl',
        'annotation-guard watch -f events.jsonl -o json',
        'annotation-guard watch -f audit.log -n shop',
      ),
    )
    .action(watch);
}

async function watch(object: string | undefined, options: WatchOptions): Promise<void> {
  if (options.record === '-')
    throw new UserError('--record needs a file, since standard output holds the result.');
  if (options.config === '-' && options.filename?.includes('-'))
    throw new UserError('-c and -f cannot both read standard input. Put one of them in a file.');
  const { tools } = await loadConfig(options.config);
  if (options.recordValues && options.record === undefined)
    throw new UserError('--record-values needs a recording. Add --record FILE.');
  const selection = selectionOf(object, options);
  const files = options.filename && (await openLogs(options.filename));
  const { session, seen, blind, printed } = Array.isArray(files)
    ? await readLogs(files, selection, tools, options)
    : await watchEvents(files?.chunks, selection, tools, options);

  const risks = assessConflicts(session.seenConflicts()).sort(worstFirst);
  // Silence is good news only from a watch that could see.
  process.exitCode = risks.length > 0 ? 1 : blind ? 2 : 0;
  if (options.output !== 'table')
    return writeData(options.output, { risks: risks.map(riskAsJson), notes: [...session.notes] });
  const terminal = terminalOf(process.stdout, process.env);
  writeLines(process.stdout, [
    ...(printed ? [''] : []),
    ...summaryLines(risks, `${seen}: ${statusText(session)}.`, terminal),
  ]);
}

async function watchEvents(
  recording: Chunks | undefined,
  selection: Selection,
  tools: Tools,
  options: WatchOptions,
): Promise<Result> {
  const redact = options.recordValues ? identity : newRedaction(tools);
  const compact: Redact = options.values ? identity : (each) => withBulkHashed(each, redact);
  const stream = recording
    ? replayOf(recording, selection, options)
    : await openStream(selection, options, compact);
  const recorder = options.record === undefined ? undefined : new Recorder(options.record, redact);
  const session = new WatchSession(tools);
  const started = Date.now();
  const { blind, printed } = await follow(stream, session, recorder, options);
  const seen = stream.replay
    ? `Replayed ${stream.origin}`
    : `Watched ${stream.origin} for ${spellDuration(Date.now() - started)}`;
  return { session, seen, printed, blind: blind || Boolean(stream.replay?.lacksManagedFields) };
}

/** A log may have to be read twice, so its lines are printed at the end. */
async function readLogs(
  files: readonly LogFile[],
  selection: Selection,
  tools: Tools,
  options: WatchOptions,
): Promise<Result> {
  if (options.record !== undefined)
    throw new UserError(
      'a recording cannot hold what an audit log shows. To share the result, run "report -f".',
    );
  if (selection.kinds?.some((kind) => findBuiltIn(kind)?.kind === 'Secret'))
    throw new UserError('watch never reads Secrets, since a log can hold their data. Name another kind.');
  const { out, display } = newsOutput(options);
  const stop = new AbortController();
  // A read from a pipe that stays open ends only with the pipe.
  const stopping = stop$(options).subscribe(() => {
    stop.abort();
    if (options.filename?.includes('-')) process.stdin.destroy();
  });
  const { session, lines } = await withProgress((onProgress) =>
    replayLog(files, {
      tools,
      selection,
      onProgress,
      isSelected: onceLabelled(options.selector),
      describe: (news) => newsLines(news, { ...display, dates: true }),
      signal: stop.signal,
    }),
  ).finally(() => stopping.unsubscribe());
  writeLines(out, lines);
  printNotes(session.notes);
  const seen = `Read ${shortList((options.filename ?? []).map(fileLabel), 2)}`;
  return { session, seen, blind: false, printed: lines.length > 0 };
}

function newsOutput({ output, values = false }: WatchOptions): { out: NodeJS.WriteStream; display: Display } {
  const out = output === 'table' ? process.stdout : process.stderr;
  return { out, display: { ...terminalOf(out, process.env), wraps: Boolean(out.isTTY), values } };
}

function stop$(options: WatchOptions): Observable<unknown> {
  return merge(
    fromEvent(process, 'SIGINT'),
    fromEvent(process, 'SIGTERM'),
    options.for === undefined ? NEVER : timer(options.for),
  );
}

function selectionOf(object: string | undefined, { kinds, namespace, selector }: WatchOptions): Selection {
  if (object === undefined) return { kinds, namespace };
  if (kinds) throw new UserError('KIND/NAME already names a kind. Leave out --kinds.');
  if (selector) throw new UserError('KIND/NAME already names one object. Leave out -l.');
  const { kind, name } = parseObjectArgument(object);
  return { kinds: [kind], name, namespace };
}

function replayOf(
  chunks: Chunks,
  selection: Selection,
  { filename: [path = ''] = [] }: WatchOptions,
): Stream {
  const origin = fileLabel(path);
  const replay = new Replay(origin, selection);
  return { events$: from(replay.read(chunks)), origin, kinds: [], replay };
}

async function openStream(selection: Selection, options: WatchOptions, redact: Redact): Promise<Stream> {
  const connection = connect(options, process.env);
  const namespace = options.allNamespaces ? undefined : connection.namespace;
  const collections = await openCollections(connection.client, { ...selection, namespace });
  return {
    events$: followCluster(collections, selection.name, redact),
    origin: namespace === undefined ? 'all namespaces' : `namespace ${namespace}`,
    kinds: collections.readable.map(({ resource }) => resource.plural),
  };
}

/** Prints the news until the stream ends, the time is up or a signal comes. */
async function follow(
  stream: Stream,
  session: WatchSession,
  recorder: Recorder | undefined,
  options: WatchOptions,
): Promise<{ blind: boolean; printed: boolean }> {
  const { out, display } = newsOutput(options);
  const health = new Health(stream.kinds);
  const started = Date.now();
  const endStatus = showStatus(
    () =>
      `${spellDuration(Date.now() - started)}: ${statusText(session)}${health.status()}. Ctrl-C gives the summary.`,
  );
  let printed = false;

  const take = (event: StreamEvent): void => {
    recorder?.write(event);
    for (const news of session.observe(event)) {
      const lines = newsLines(news, display);
      clearStatus();
      if (news.type === 'note') printNotes([news.message]);
      writeLines(out, lines);
      printed ||= lines.length > 0;
    }
  };
  const onHealth = (event: HealthEvent): void => {
    if (!health.update(event)) return;
    clearStatus();
    console.error(printable(`Watching ${count(session.objects, 'object')} in ${stream.origin}.`));
    if (session.objects === 0) take(note('There is nothing to watch yet. Check -n, the kind and the name.'));
  };

  const isSelected = onceLabelled(options.selector);
  try {
    await stream.events$
      .pipe(
        filter((event) => !('object' in event) || isSelected(event.object)),
        takeUntil(stop$(options)),
      )
      .forEach((event) => (event.type === 'HEALTH' ? onHealth(event) : take(event)));
    for (const message of health.closingNotes()) take(note(message));
    recorder?.close();
  } finally {
    endStatus();
    // A pipe from a running kubectl would keep the process alive.
    if (options.filename?.includes('-')) process.stdin.destroy();
  }
  return { blind: health.isBlind, printed };
}
