import { runCallback, runQueued, type Callback } from './callback.js';
import { LockGuard } from './guard.js';
import { NOWHERE } from './line.js';
import { SHUT, type RawLock } from './raw-lock.js';
import type { Request } from './request.js';
import { queueOf } from './task-queue.js';
import { Task } from './task.js';
import { endRun } from './thread.js';
import { CONVOY_FROM, CONVOY_MS, LONG_QUEUE } from './tuning.js';
import { recordWait } from './waiter.js';

/**
 * A burst of calls of `withLockAsync`, which share one task and one promise, and so take a third of the memory. When
 * that task is first, each call in turn runs at once if it can, and else gets a task of its own just ahead of it. The
 * shared task stays until the last call has done so, so that no later task overtakes them.
 */
export class Convoy {
  private readonly callbacks: Callback[];
  private readonly described: Request[] = [];
  private started = false;
  private served = 0;
  private readonly task: Task<LockGuard>;
  private readonly turn: Promise<unknown>;

  constructor(
    private readonly raw: RawLock,
    private readonly request: Request,
    since: number,
    first: Callback,
  ) {
    this.callbacks = [first];
    this.task = new Task(request, since, undefined, this);
    this.turn = queueOf(raw).insert(this.task);
  }

  add(fn: Callback): this {
    this.callbacks.push(fn);
    return this;
  }

  /** The result of the call that was added last. */
  outcome(): Promise<unknown> {
    return this.turn.then(this.serveNext);
  }

  start(): void {
    if (!this.started) this.task.resolve!(undefined as never);
    this.started = true;
  }

  /** Describes the first of the calls that still wait. */
  requests(limit: number): Request[] {
    const { served, callbacks, described, request, task } = this;
    return callbacks.slice(served, served + limit).map((_, i) => (described[served + i] ??= request.begin(task.since)));
  }

  private take(): LockGuard | undefined {
    const token = this.raw.enter(false);
    return token === SHUT ? this.raw.take(this.request, NOWHERE) : new LockGuard(this.raw, token);
  }

  private readonly serveNext = (): unknown => {
    const { raw, request, task } = this;
    const queue = raw.queue!;
    endRun();
    const fn = this.callbacks[this.served++]!;
    try {
      const guard = task.previous ? undefined : this.take();
      // Callbacks that keep the lock across an await gain from a convoy only where memory is what counts.
      queue.convoysFrom = guard ? CONVOY_FROM : LONG_QUEUE;
      if (!guard) return queue.insert<Task<LockGuard>>(new Task(request, task.since, fn), task).then(runQueued);
      recordWait(raw, task.since, queue.clock.now(this.served === this.callbacks.length));
      return runCallback(guard, fn);
    } finally {
      if (this.served === this.callbacks.length) queue.dismiss(task);
    }
  };
}

/** Queues a call of `withLockAsync` that has no options. In an ordered line each needs a ticket, and so a task. */
export function queueCall(raw: RawLock, request: Request, fn: Callback): Promise<unknown> {
  const queue = queueOf(raw);
  const { last } = queue;
  const now = queue.clock.now(!last);
  raw.tally.contended++;
  if (last?.convoy && now - last.since < CONVOY_MS) return last.convoy.add(fn).outcome();
  const sharesTask = queue.clock.isOn && !raw.ordered && (last?.convoy || queue.length >= queue.convoysFrom);
  if (sharesTask) return new Convoy(raw, request, now, fn).outcome();
  return queue.insert<Task<LockGuard>>(new Task(request, now, fn)).then(runQueued);
}
