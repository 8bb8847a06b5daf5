import { host } from '#host';
import { backOff } from './backoff.js';
import { FIRST_TICK_MS, SIGNAL_POLL_MS, TICK_MS, TICK_MS_PER_PLACE } from './tuning.js';
import { NOWHERE, PARKED, SIGNAL } from './line.js';
import type { Request } from './request.js';
import { linger } from './spin.js';
import { Vigil } from './vigil.js';
import { recordWait, type Waiter } from './waiter.js';

function park(waiter: Waiter<unknown>, ms: number, isFresh: boolean): void {
  const { gate, place } = waiter;
  if (isFresh && linger(gate, place)) return;
  if (!host.canBlock) backOff(Infinity);
  else if (waiter.prepareToPark()) Atomics.wait(gate.line.places, place + SIGNAL, PARKED, ms);
}

/** The blocking driver. */
export function block<R>(waiter: Waiter<R>, call: Request): R {
  const { gate } = waiter;
  const { tally } = gate;
  const request = call.begin();
  const { signal } = request;
  if (tally) tally.contended++;
  // Now, while there is nothing else to do. The time of a wait that only spins goes out with the next.
  tally?.flush();
  let nextTick = 0;
  let vigil: Vigil | undefined;
  let result: R | undefined;
  try {
    while ((result = waiter.attempt(request)) === undefined) {
      const now = host.now();
      nextTick ||= now + Math.min(FIRST_TICK_MS + gate.line.span * TICK_MS_PER_PLACE, TICK_MS);
      if (signal?.aborted) {
        result = gate.cancel(waiter.place);
        if (result === undefined) signal.throwIfAborted();
        break;
      } else if (now >= request.deadline) {
        gate.reap();
        result = gate.take(request, waiter.place) ?? gate.cancel(waiter.place);
        if (result !== undefined) break;
        if (tally) tally.timeouts++;
        throw gate.timeoutError(request);
      } else if (now >= nextTick) {
        vigil ??= new Vigil(waiter, request);
        nextTick = now + vigil.tick();
      } else {
        const until = Math.min(
          nextTick + (vigil?.takeSlack() ?? 0),
          request.deadline,
          signal ? now + SIGNAL_POLL_MS : Infinity,
        );
        park(waiter, until - now, !vigil);
      }
    }
    return result!;
  } finally {
    const hadPlace = waiter.place !== NOWHERE;
    waiter.leave(result !== undefined);
    vigil?.end();
    recordWait(gate, request.since, host.now());
    if (hadPlace) tally?.flush();
  }
}
