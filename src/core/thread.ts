import { host } from '#host';
import type { Identity } from '../host/host.js';
import type { Probe } from './deadlock.js';
import type { LockGuard } from './guard.js';
import { LAYOUT } from './layout.js';
import type { RawLock } from './raw-lock.js';
import type { Request } from './request.js';
import type { Table } from './table.js';
import type { TaskQueue } from './task-queue.js';

/** What `configure` adds to each acquisition. While there is one, no call takes a fast path. */
export interface Observer {
  onRequest(request: Request): void;
  beforeAcquire(raw: RawLock, request: Request): void;
  afterAcquire(guard: LockGuard, request: Request): void;
  /** Runs the callback of `withLockAsync`. */
  runTask<T>(guard: LockGuard, fn: () => T): T;
  /** Where this thread took each lock that it holds, by key. */
  sites(): Record<string, string>;
}

interface ThreadState {
  identity: Identity;
  detectsDeadlocks: boolean;
  observer: Observer | undefined;
  /** Blocking calls may take the fast path: the thread can block, and has no observer. */
  direct: boolean;
  /** Numbers the synchronous runs. */
  run: number;
  runEnding: boolean;
  /** Source of numbers that are unique in this thread. */
  serials: number;
  watched?: Promise<boolean>;

  /** Where this thread makes its primitives. */
  home?: Table;
  /** Each table that this thread has joined. Its primitives keep it alive. */
  readonly tables: Map<string, WeakRef<Table>>;
  readonly onJoin: Set<(table: Table) => void>;

  /** Each queue that has had an async task in it since the last tick, and how many have one now. */
  readonly queues: Set<TaskQueue<unknown>>;
  busyQueues: number;
  /** Run at each tick: one for each `SharedSignal` that is being watched. */
  readonly signalChecks: Set<() => void>;
  ticker?: ReturnType<typeof setTimeout>;
  /** The next tick was put off, because all of the waits were in crowds. */
  isTickPutOff?: boolean;
  /** The text of this thread's board as last published. */
  board: string;
  /** Keeps the tables that have that text, so that none is collected before it has been cleared. */
  boardTables?: Table[];
  probe?: Probe;
  /** The waits and their holders as last published, if nobody in their way was waiting then. */
  calmWaits?: string;
}

/** In place of the board's text: some table lacks it, so the next tick must publish. */
export const UNPUBLISHED = '?';

/** Kept on the global object, so that the ESM and the CJS build in one thread are one thread. */
export const thread: ThreadState = ((globalThis as Record<symbol, ThreadState | undefined>)[
  Symbol.for(`lockwork.${LAYOUT}`)
] ??= {
  identity: host.identify(),
  detectsDeadlocks: true,
  observer: undefined,
  direct: host.canBlock,
  run: 1,
  runEnding: false,
  serials: 0,
  tables: new Map(),
  onJoin: new Set(),
  queues: new Set(),
  busyQueues: 0,
  signalChecks: new Set(),
  board: '',
});

const resolved = Promise.resolve();

/** `queueMicrotask`, which an AudioWorklet lacks. */
export function soon(fn: () => void): void {
  void resolved.then(fn);
}

/** Safe to call at the start of any microtask. */
export function endRun(): void {
  thread.run++;
  thread.runEnding = false;
}

/** The number of this synchronous run. It changes before any code that this run awaits goes on. */
export function currentRun(): number {
  if (!thread.runEnding) {
    thread.runEnding = true;
    soon(endRun);
  }
  return thread.run;
}

export function joinedTables(): Table[] {
  return [...thread.tables.values()].flatMap((table) => table.deref() ?? []);
}
