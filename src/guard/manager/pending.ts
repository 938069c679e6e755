import { BehaviorSubject, first, type Observable } from 'rxjs';

/** The namespaces that something waits for. */
export class Pending {
  private readonly names = new Set<string>();
  private readonly isEmpty$ = new BehaviorSubject(true);

  add(name: string): void {
    this.names.add(name);
    this.isEmpty$.next(false);
  }

  delete(name: string): void {
    if (this.names.delete(name) && this.names.size === 0) this.isEmpty$.next(true);
  }

  /** Fires once, as soon as there are none. */
  none(): Observable<unknown> {
    return this.isEmpty$.pipe(first(Boolean));
  }
}
