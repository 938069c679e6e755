import { concat, defer, EMPTY, merge, mergeMap, ReplaySubject, type Observable } from 'rxjs';

/** Runs `serve` for each name until it leaves the set. A name that returns waits until its last run has ended. */
export function forEachNamespace<T>(
  names$: Observable<ReadonlySet<string>>,
  serve: (namespace: string, released$: Observable<unknown>) => Observable<T>,
): Observable<T> {
  return defer(() => {
    const running = new Map<string, ReplaySubject<void>>();
    let wanted: ReadonlySet<string> = new Set();
    const run = (name: string): Observable<T> => {
      const released$ = new ReplaySubject<void>(1);
      running.set(name, released$);
      const again$ = defer(() => (running.delete(name) && wanted.has(name) ? run(name) : EMPTY));
      return concat(serve(name, released$), again$);
    };
    return names$.pipe(
      mergeMap((names) => {
        wanted = names;
        for (const [name, released$] of [...running]) if (!names.has(name)) released$.next();
        return merge(...[...names].filter((name) => !running.has(name)).map(run));
      }),
    );
  });
}
