import type { Convoy } from './convoy.js';
import type { Request } from './request.js';

/** One async wait. A queue may have very many, so it keeps no more than it must. */
export class Task<R> {
  /** Takes a rejected promise for a failure, which saves keeping a second function. */
  resolve: ((outcome: never) => void) | undefined = undefined;
  previous: Task<R> | undefined = undefined;
  next: Task<R> | undefined = undefined;
  /** Drawn on arrival if the gate is ordered, though the task has no place until it is first. */
  ticket: number | undefined = undefined;
  /** Stops watching its timeout and its signal. */
  disarm: (() => void) | undefined = undefined;
  result: R | undefined = undefined;

  constructor(
    public request: Request,
    readonly since: number,
    /** With a callback, the wait resolves to the task itself, so that its continuation needs no closure. */
    readonly callback?: unknown,
    /** Set if it only keeps the turn of these calls. */
    readonly convoy?: Convoy,
  ) {}

  /** A request that describes this wait alone. */
  get ownRequest(): Request {
    return this.request.isShared ? (this.request = this.request.begin(this.since)) : this.request;
  }

  settle(result: R | undefined, reason?: unknown): void {
    this.result = result;
    this.resolve!((result === undefined ? Promise.reject(reason) : this.callback ? this : result) as never);
  }
}
