import { block } from './block.js';
import type { Gate } from './gate.js';
import { NOWHERE } from './line.js';
import type { Request } from './request.js';
import { glance } from './spin.js';
import { queueOf, TaskQueue } from './task-queue.js';
import { Waiter } from './waiter.js';

/** One attempt, unless that would put an async call ahead of this thread's earlier ones. */
export function takeNow<R>(gate: Gate<R>, request: Request): R | undefined {
  return request.sync || !gate.tasks ? gate.take(request, NOWHERE) : undefined;
}

/** Goes on from a failed `takeNow`. Undefined for a `try` form that failed, and a promise if an async call must wait. */
export function waitAt<R>(gate: Gate<R>, request: Request): R | Promise<R> | undefined {
  if (request.waits && request.timeout > 0) {
    return glance(gate, request) ?? (request.blocking ? block(new Waiter(gate), request) : queueOf(gate).push(request));
  }
  gate.reap();
  const result = takeNow(gate, request);
  if (result !== undefined || !request.waits) return result;
  const { tally } = gate;
  if (tally) {
    tally.contended++;
    tally.timeouts++;
    tally.flush();
  }
  throw gate.timeoutError(request);
}

/** For a waiter that has its place already, and shares it with no other task. */
export function waitInPlace<R>(waiter: Waiter<R>, request: Request): R | Promise<R> {
  return request.blocking ? block(waiter, request) : new TaskQueue(waiter).push(request);
}
