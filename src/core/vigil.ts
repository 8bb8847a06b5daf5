import { areCalm, patrol, standDown } from './deadlock.js';
import { ASYNC } from './line.js';
import type { Request } from './request.js';
import { thread } from './thread.js';
import { CROWD } from './tuning.js';
import type { Waiter } from './waiter.js';

function raise(error: Error): never {
  throw error;
}

/**
 * The ticks of a blocked thread.
 *
 * While nobody in its way is itself waiting, it can be in no cycle. In a crowd it may then sleep through ticks, as the
 * first in line keeps watch: that one clears away the dead, and rouses the others once a cycle is possible.
 */
export class Vigil {
  private slack = 0;
  private roused = false;

  constructor(
    private readonly waiter: Waiter<unknown>,
    private readonly request: Request,
  ) {
    // This thread's async waiters cannot run now. Waking them starts the grace after which they are passed over.
    for (const queue of thread.queues) queue.nudge();
  }

  /** Returns the delay until the next tick. */
  tick(): number {
    const { request } = this;
    const { gate, place } = this.waiter;
    const { line } = gate;
    const { span } = line;
    const slack = line.slackOf(place, ASYNC);
    const isFirst = slack === 0;
    gate.reap();
    const waits = [{ gate, request, place, fail: raise }];
    const isCalm = areCalm(waits);
    this.slack = isCalm ? slack : 0;
    if (span > CROWD && isFirst && !isCalm && !this.roused) for (const other of line.all()) line.wake(other);
    this.roused = isFirst && !isCalm;
    return patrol(waits, isCalm);
  }

  /** How long after the next tick is due the thread may sleep on. Only once: if woken, it is on time for that tick. */
  takeSlack(): number {
    const { slack } = this;
    this.slack = 0;
    return slack;
  }

  /** Called once the waiter has left the line. */
  end(): void {
    const { line } = this.waiter.gate;
    standDown();
    // The watch passes to the next.
    if (line.span > CROWD) line.wakeFirst(ASYNC);
  }
}
