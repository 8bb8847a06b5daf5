import { host } from '#host';
import { MAX_DELAY_MS } from './limits.js';

// Nearly every alarm is cancelled within moments, and a timer costs more than the lock that it guards. So a distant
// alarm gets one only if it is still set after ALARM_AGE_MS. Until then one timer stands in for all of them.

const ALARM_AGE_MS = 20;

type Timer = ReturnType<typeof setTimeout>;

const young = new Set<Alarm>();
let sweeper: Timer | undefined;
let sweepAt = 0;

function sweep(): void {
  clearTimeout(sweeper);
  sweepAt = 0;
  for (const alarm of young) alarm.startTimer();
  young.clear();
}

/** Runs `action` at `time` on the clock of `host.now()`, and never earlier. Keeps the thread alive until then. */
export class Alarm {
  private timer: Timer | undefined = undefined;

  constructor(
    readonly time: number,
    private readonly action: () => void,
    now = host.now(),
  ) {
    if (time - now < 2 * ALARM_AGE_MS) {
      this.startTimer();
      return;
    }
    if (now >= sweepAt) {
      sweep();
      sweepAt = now + ALARM_AGE_MS;
      sweeper = setTimeout(sweep, ALARM_AGE_MS);
    }
    if (young.add(this).size === 1) sweeper!.ref?.();
  }

  startTimer(): void {
    const ms = Math.min(Math.max(0, Math.ceil(this.time - host.now())), MAX_DELAY_MS);
    // Timers can fire early.
    this.timer = setTimeout(() => (host.now() < this.time ? this.startTimer() : this.action()), ms);
  }

  cancel(): void {
    if (this.timer !== undefined) clearTimeout(this.timer);
    else if (young.delete(this) && young.size === 0) sweeper!.unref?.();
  }
}
