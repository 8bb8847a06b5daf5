import { host } from '#host';
import { swapIf } from './atomic.js';
import { backOff, nap, pause } from './backoff.js';
import type { Gate } from './gate.js';
import { DRAIN_NAP, DRAIN_NAPS, HOT_PAUSE, HOT_TURN, MIN_LOOKS } from './tuning.js';
import { ASYNC, AWAKE, NOWHERE, PARKED, SIGNAL, WOKEN } from './line.js';
import type { Request } from './request.js';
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

  private spin(request: Request): R | undefined {
    const { gate } = this;
    const { pace } = gate;
    let result;
    for (let looks = 0, spent = 0; result === undefined && (spent < gate.spins || looks < MIN_LOOKS); looks++) {
      if (pace.turn > 0 && (pace.isHot || looks === 0)) spent += pause(pace.turn);
      else spent += backOff(looks);
      result = gate.take(request, this.place);
    }
    return result;
  }

  /**
   * With more threads than cores, a fair line that each newcomer joins never empties, and every hold then costs a
   * wake-up. So where a lock lets callers spin before they arrive, they first leave the cores to those in line.
   */
  private letLineDrain(request: Request): R | undefined {
    const { gate } = this;
    if (!gate.ordered || !request.blocking) return undefined;
    for (let naps = 0; naps < DRAIN_NAPS && gate.line.hasAny(0) && host.now() < request.deadline; naps++) {
      nap(DRAIN_NAP);
      const result = gate.take(request, NOWHERE);
      if (result !== undefined) return result;
    }
    return undefined;
  }

  /** The system often wakes a waiter on the holder's core, which a nap gives back. */
  private sitOutTurn(): void {
    if (host.canBlock) nap(HOT_TURN);
    else pause(HOT_TURN);
  }

  /** The caller has just tried and failed without a place, or has one. */
  attempt(request: Request, ticket?: number): R | undefined {
    const { gate } = this;
    const { line, pace } = gate;
    if (this.place === NOWHERE) {
      pace.onWait(request.since);
      // Threads take turns at a hot lock. One that spun ahead of parked waiters would take their turns and their core.
      const yieldsTurn = pace.isHot && !gate.ordered && line.first(request.blocking ? ASYNC : 0, 0) !== NOWHERE;
      const result = gate.spins > 0 && !yieldsTurn ? (this.letLineDrain(request) ?? this.spin(request)) : undefined;
      if (result !== undefined) return result;
      this.join(request, ticket);
    } else if (Atomics.exchange(line.places, this.place + SIGNAL, AWAKE) === WOKEN) {
      const barges = gate.spins > 0 && !gate.ordered;
      // Each change of turns costs a wake-up, so the thread whose turn it is gets to finish a long one.
      if (barges && pace.isHot && pace.turn === HOT_PAUSE && request.blocking && gate.isBusy()) this.sitOutTurn();
      const result = gate.take(request, this.place) ?? (barges ? this.spin(request) : undefined);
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
