import { host } from '#host';
import { backOff, nap, pause } from './backoff.js';
import type { Gate } from './gate.js';
import { ASYNC, NOWHERE, SIGNAL, TICKET, WOKEN } from './line.js';
import type { Request } from './request.js';
import {
  CROWD,
  DRAIN_NAP,
  DRAIN_NAPS,
  GLANCES,
  HOT_PAUSE,
  HOT_TURN,
  LINGER,
  MAX_DRAIN_NAP,
  MIN_LOOKS,
  NS_PER_MS,
  SLOW_HOLD,
  SLOW_NAPS,
} from './tuning.js';

// What a waiter tries before it parks. All of it is policy: a wait is right however these turn out.

/**
 * Each look scans the line, and ticks wake all of its async waiters. In a crowd, their spinning would leave no core for
 * the first of them, whom the rest wait for.
 */
function isInAsyncCrowd({ line }: Gate<unknown>, request: Request): boolean {
  return !request.blocking && line.span > CROWD;
}

/** A few looks in quick succession, for a holder that is about to leave. */
export function glance<R>(gate: Gate<R>, request: Request): R | undefined {
  if (gate.spins === 0 || gate.tasks || gate.isLocal || !gate.pace.skipsTiming()) return undefined;
  if (isInAsyncCrowd(gate, request)) return undefined;
  for (let looks = 0; looks < GLANCES; looks++) {
    backOff(looks);
    const result = gate.take(request, NOWHERE);
    if (result === undefined) continue;
    gate.tally!.contended++;
    return result;
  }
  return undefined;
}

function spin<R>(gate: Gate<R>, request: Request, place: number): R | undefined {
  const { pace } = gate;
  let result;
  for (let looks = 0, spent = 0; result === undefined && (spent < gate.spins || looks < MIN_LOOKS); looks++) {
    if (pace.turn > 0 && (pace.isHot || looks === 0)) spent += pause(pace.turn);
    else spent += backOff(looks);
    result = gate.take(request, place);
  }
  return result;
}

/**
 * With more threads than cores, a fair line that each newcomer joins never empties, and every hold then costs a
 * wake-up. So where a lock lets callers spin before they arrive, they leave the cores to those in line, for as long as
 * it moves as fast as wake-ups allow. The naps grow with the line, or a crowd's own waking would take the cores.
 */
function letLineDrain<R>(gate: Gate<R>, request: Request): R | undefined {
  const { line } = gate;
  let units = 0;
  for (let naps = 0, slowNaps = 0, front = 0; ; naps++) {
    const first = line.first(0, 0, true);
    if (first === NOWHERE) return spin(gate, request, NOWHERE);
    const ticket = line.get(first, TICKET);
    slowNaps = naps > 0 && ((ticket - front) | 0) * SLOW_HOLD < units ? slowNaps + 1 : 0;
    front = ticket;
    units = Math.min(2 * units || DRAIN_NAP * (1 + (line.span >> 2)), MAX_DRAIN_NAP);
    const isCalledOff = request.signal?.aborted || host.now() + units / NS_PER_MS >= request.deadline;
    if (naps === DRAIN_NAPS || slowNaps === SLOW_NAPS || isCalledOff) return undefined;
    nap(units);
    const result = gate.take(request, NOWHERE);
    if (result !== undefined) return result;
  }
}

/** For a caller that has just failed, and has no place yet. */
export function spinBeforeJoining<R>(gate: Gate<R>, request: Request): R | undefined {
  const { line, pace } = gate;
  pace.onWait(request.since);
  if (gate.spins === 0) return undefined;
  if (gate.ordered) return request.blocking ? letLineDrain(gate, request) : spin(gate, request, NOWHERE);
  // Threads take turns at a hot lock. One that spun ahead of parked waiters would take their turns and their core.
  const yieldsTurn = pace.isHot && line.first(request.blocking ? ASYNC : 0, 0) !== NOWHERE;
  return yieldsTurn || isInAsyncCrowd(gate, request) ? undefined : spin(gate, request, NOWHERE);
}

/** For a waiter that has just been woken. */
export function spinWhenWoken<R>(gate: Gate<R>, request: Request, place: number): R | undefined {
  const { pace } = gate;
  if (gate.spins === 0 || gate.ordered) return gate.take(request, place);
  if (isInAsyncCrowd(gate, request) && gate.line.first(0, 0) !== place) return gate.take(request, place);
  // Each change of turns costs a wake-up, so the thread whose turn it is gets to finish a long one. The system often
  // wakes a waiter on that thread's core, which a nap gives back.
  if (pace.isHot && pace.turn === HOT_PAUSE && request.blocking && gate.isBusy())
    (host.canBlock ? nap : pause)(HOT_TURN);
  return gate.take(request, place) ?? spin(gate, request, place);
}

/**
 * Watches a place of an ordered line, whose waiter is often served sooner than it could park. Returns whether it was
 * woken. With too few cores, it would keep one from the thread that it waits for.
 */
export function linger(gate: Gate<unknown>, place: number): boolean {
  const { line, pace } = gate;
  if (!gate.ordered || gate.holds > 0 || !pace.mayLinger() || line.all().length > host.cores) return false;
  let looks = 0;
  while (looks < LINGER && line.get(place, SIGNAL) !== WOKEN) looks++;
  pace.onLinger(looks < LINGER);
  return looks < LINGER;
}
