import {
  concatMap,
  distinctUntilChanged,
  endWith,
  ignoreElements,
  shareReplay,
  takeWhile,
  type Observable,
} from 'rxjs';

/**
 * Runs one phase for each value of a flag that replays its latest. `end$` fires when the flag changes or completes.
 * A phase may take its time to finish after that, and the next one waits for it.
 */
export function inPhases<T>(
  flag$: Observable<boolean>,
  run: (flag: boolean, end$: Observable<unknown>) => Observable<T>,
): Observable<T> {
  return flag$.pipe(
    distinctUntilChanged(),
    concatMap((flag) =>
      run(
        flag,
        flag$.pipe(
          takeWhile((now) => now === flag),
          ignoreElements(),
          endWith(true),
          shareReplay({ bufferSize: 1, refCount: true }),
        ),
      ),
    ),
  );
}
