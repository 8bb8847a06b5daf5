import { host } from '#host';
import { patrol, standDown } from './deadlock.js';
import { FIRST_TICK_MS, QUICK_TICK_MS, TICK_MS } from './tuning.js';
import type { TaskQueue } from './task-queue.js';
import { thread } from './thread.js';

// One timer serves all async waits of a thread. In Node it is also what keeps the thread alive, which a pending
// `waitAsync` does not.

/** Tasks of one queue that other threads get to see, apart from those that keep holds. */
const LISTED_TASKS = 32;
/** With very many waiters, ticks spread out so as to take no more than one part in this many of the thread's time. */
const TIME_SHARE = 10;

const IDLE_QUEUES = 64;

function dropEmptyQueues(): void {
  for (const queue of thread.queues) if (!(queue.listed = !queue.isEmpty)) thread.queues.delete(queue);
}

function scheduleTick(ms: number, isPutOff = false): void {
  clearTimeout(thread.ticker);
  thread.ticker = setTimeout(tick, ms);
  thread.isTickPutOff = isPutOff;
}

function tick(): void {
  const start = host.now();
  dropEmptyQueues();
  // First, so that after a busy spell this thread does not take its own waiters for stalled.
  for (const queue of thread.queues) queue.poll();
  for (const check of thread.signalChecks) check();
  for (const queue of thread.queues) {
    queue.clock.end();
    queue.gate.reap();
    queue.poll();
    queue.gate.tally?.flush();
  }
  const waits = [...thread.queues].flatMap((queue) => queue.waits(LISTED_TASKS));
  const delay = Math.min(patrol(waits), typeof Atomics.waitAsync === 'function' ? Infinity : QUICK_TICK_MS);
  // A thread that was merely descheduled during a small tick must not fall silent for it.
  const rest = Math.min(TIME_SHARE * (host.now() - start), waits.length / TIME_SHARE);
  let slack = thread.calmWaits === undefined ? 0 : Infinity;
  for (const queue of thread.queues) slack = Math.min(slack, queue.slack);
  if (thread.busyQueues > 0) return scheduleTick(Math.max(delay, rest, slack), slack > delay);
  clearTimeout(thread.ticker);
  thread.ticker = undefined;
  dropEmptyQueues();
  standDown();
}

export function startTicking(queue: TaskQueue<unknown>): void {
  if (!queue.listed) {
    // A thread that never yields to its timers must not gather empty queues without end.
    if (thread.queues.size > 2 * thread.busyQueues + IDLE_QUEUES) dropEmptyQueues();
    thread.queues.add(queue);
    queue.listed = true;
  }
  thread.busyQueues++;
  if (thread.ticker === undefined) scheduleTick(FIRST_TICK_MS);
  else if (thread.isTickPutOff) scheduleTick(TICK_MS);
  else if (thread.busyQueues === 1) thread.ticker.ref?.();
}

/** For a new wait that can close a cycle, while the ticks may be slow. */
export function tickSoon(): void {
  if (thread.calmWaits === undefined || thread.busyQueues === 0) return;
  thread.calmWaits = undefined;
  scheduleTick(FIRST_TICK_MS);
}

/** The timer is left to run out, since another wait often follows at once. */
export function stopTicking(): void {
  if (--thread.busyQueues > 0) return;
  thread.ticker?.unref?.();
  standDown();
}
