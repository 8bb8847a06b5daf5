import { Gate } from './gate.js';
import type { Issuer, LockGuard } from './guard.js';
import type { Request } from './request.js';
import type { Region } from './region.js';
import { Tally } from './tally.js';

/** What `enter` returns when the fast path is shut. Tokens are not negative. */
export const SHUT = -1;

/** One thread's side of a lock: the state machine, and what this thread holds of it. A thread has one for each lock. */
export abstract class RawLock extends Gate<LockGuard> implements Issuer {
  tenure = 0;
  /** Set once an array has dropped it, which shuts its fast path. Gives the one that took over. */
  successor: (() => RawLock) | undefined = undefined;
  readonly words: Int32Array;
  readonly me: number;
  private ownTally: Tally | undefined = undefined;

  constructor(region: Region) {
    super(region);
    this.words = region.words;
    this.me = region.table.roster.me;
  }

  get name(): string {
    return this.region.name;
  }

  override get tally(): Tally {
    return (this.ownTally ??= new Tally(this.words));
  }

  /** The fast path: a token, or SHUT. A `sync` hold has the rest of this synchronous run nested in it. */
  abstract enter(sync: boolean): number;
  abstract release(token: number): void;
  abstract readonly isLocked: boolean;
  /** Whether this thread's own holds keep the request out. */
  abstract keepsOut(request: Request): boolean;

  /** The gate that a request has to pass: this one, unless the request is nested in a hold. */
  route(_request: Request): Gate<LockGuard> {
    return this;
  }

  setCurrent(token: number, _current: boolean): number {
    return token;
  }

  keysOf(_token: number): string[] {
    return [];
  }

  /** Turns a write hold into a read hold. Undefined if it is no write hold. */
  downgrade(_token: number): LockGuard | undefined {
    return undefined;
  }

  /** The dead thread that this thread took the lock from, until the data is repaired. Else 0. */
  get deadOwner(): number {
    return 0;
  }

  markRepaired(): void {}

  /** While a hold is untouched, its thread's death frees the lock without a report. */
  setUntouched(_untouched: boolean): void {}

  /** Whether dropping it would lose nothing. */
  get isIdle(): boolean {
    return this.holds === 0 && this.tasks === undefined;
  }

  retire(successor: () => RawLock): void {
    this.successor = successor;
  }

  /** Itself, or the one that took over from it. */
  get live(): RawLock {
    return this.successor?.() ?? this;
  }
}
