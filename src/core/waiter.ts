import { host } from '#host';
import { swapIf } from './atomic.js';
import type { Gate } from './gate.js';
import { ASYNC, AWAKE, NOWHERE, PARKED, SIGNAL, WOKEN } from './line.js';
import type { Request } from './request.js';
import { spinBeforeJoining, spinWhenWoken } from './spin.js';
import { thread } from './thread.js';

/**
 * The steps of a wait, which the blocking and the async driver share: attempt, prepare to park, leave.
 *
 * No wake-up is lost, because each attempt resets the signal, then announces itself, and only then looks at the gate.
 * Whoever opens the gate after that look finds the place, and its signal keeps the waiter from parking.
 */
export class Waiter<R> {
  place = NOWHERE;
  private losses = 0;

  constructor(readonly gate: Gate<R>) {}

  join(request: Request, ticket = this.gate.line.nextTicket(), field?: number): void {
    this.place = this.gate.line.join(this.gate.traits | (request.blocking ? 0 : ASYNC), ticket, field);
  }

  /** The caller has just tried and failed without a place, or has one. */
  attempt(request: Request, ticket?: number): R | undefined {
    const { gate } = this;
    if (this.place === NOWHERE) {
      const result = spinBeforeJoining(gate, request);
      if (result !== undefined) return result;
      this.join(request, ticket);
    } else if (Atomics.exchange(gate.line.places, this.place + SIGNAL, AWAKE) === WOKEN) {
      const result = spinWhenWoken(gate, request, this.place);
      if (result !== undefined) return result;
      this.losses++;
    }
    gate.announce(this.place, this.losses);
    return gate.take(request, this.place);
  }

  /** False if a wake-up has come since the last attempt began. */
  prepareToPark(): boolean {
    return swapIf(this.gate.line.places, this.place + SIGNAL, AWAKE, PARKED);
  }

  leave(granted: boolean): void {
    if (this.place === NOWHERE) return;
    this.gate.line.leave(this.place);
    this.place = NOWHERE;
    this.losses = 0;
    this.gate.passOn(granted);
  }
}

/** Counts and traces a wait that has ended, however it did. */
export function recordWait(gate: Gate<unknown>, since: number, now: number): void {
  // A shared reading of the clock can be older than `since`.
  const ms = Math.max(0, now - since);
  gate.pace.onResume(now);
  gate.tally?.addWait(ms);
  const { name, table } = gate.region;
  if (table.trace.hasReaders) {
    table.trace.append([host.timeOrigin + since, ms, thread.identity.serial, thread.identity.name, name, gate.mode]);
  }
}
