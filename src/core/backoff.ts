import { MAX_PAUSE, MIN_PAUSE, NS_PER_MS } from './tuning.js';

// Outlives the loop, so that the compiler cannot drop it.
const noise = new Int32Array(1);

/** Burns time without touching shared memory. Returns the units. */
export function pause(units: number): number {
  let value = noise[0]!;
  for (let i = 0; i < units; i++) value = (Math.imul(value, 1664525) + 1013904223) | 0;
  noise[0] = value;
  return units;
}

/** Pauses a little longer with each failed attempt, up to a bound. Returns the units. */
export function backOff(failures: number): number {
  return pause(Math.min(MIN_PAUSE + 4 * failures, MAX_PAUSE));
}

let unnotified: Int32Array | undefined;

/** Like `pause`, but gives up the core. Only for a thread that may block. */
export function nap(units: number): void {
  Atomics.wait((unnotified ??= new Int32Array(new SharedArrayBuffer(4))), 0, 0, units / NS_PER_MS);
}
