import {
  HOT_CYCLE_NS,
  HOT_PAUSE,
  MAX_SKIPPED_LINGERS,
  MAX_USES,
  NS_PER_MS,
  PAUSE_PER_HOLD,
  TRIAL_EVERY,
  UNTIMED_WAITS,
} from './tuning.js';

/** How much of the past counts at each new measurement. */
const MEMORY = 0.75;

/** How soon this thread comes back to a lock, leaving out the time that it waits. Only ever a hint. */
export class Pace {
  /**
   * Sooner than a cache line moves between cores and back. Running side by side then gains nothing, and threads do
   * best to take long turns. Otherwise a waiter does best to get in as soon as it can.
   */
  isHot = false;
  /** The pause that lets another thread have a turn like this thread's last few, or 0 if turns are not worth it. */
  turn = 0;
  private timed = 0;
  private busyNs = 0;
  private holds = 0;
  private uses = 0;
  private resumedAt = 0;
  private untimed = 0;
  private lingersToSkip = 0;
  private skippedLingers = 0;

  /** Whether a very short wait may go without reading the clock, which would take longer than the wait. */
  skipsTiming(): boolean {
    return !this.isHot && this.untimed++ < UNTIMED_WAITS;
  }

  mayLinger(): boolean {
    return this.skippedLingers++ >= this.lingersToSkip;
  }

  /** Lingering in vain suggests that the thread awaited has no core. Each time, more of the next waits park at once. */
  onLinger(wasServed: boolean): void {
    this.lingersToSkip = wasServed
      ? this.lingersToSkip >> 1
      : Math.min(2 * this.lingersToSkip + 1, MAX_SKIPPED_LINGERS);
    this.skippedLingers = 0;
  }

  countUse(): void {
    this.uses = (this.uses + 1) & MAX_USES;
  }

  onWait(now: number): void {
    const holds = Math.max(1, this.uses);
    // Capped, so that one stretch without a core is soon forgotten.
    const busyNs = Math.min((now - this.resumedAt) * NS_PER_MS, 4 * (holds * HOT_CYCLE_NS + HOT_PAUSE));
    this.busyNs = MEMORY * this.busyNs + busyNs;
    this.holds = MEMORY * this.holds + holds;
    this.isHot = this.busyNs < this.holds * HOT_CYCLE_NS;
    const turn = Math.min(HOT_PAUSE, (1 - MEMORY) * this.holds * PAUSE_PER_HOLD) | 0;
    // Contention itself slows the cycle. Now and then one long pause lets the others measure theirs without it.
    this.turn = this.isHot ? turn : ++this.timed % TRIAL_EVERY === 0 ? HOT_PAUSE : 0;
    this.uses = 0;
    this.untimed = 0;
  }

  onResume(now: number): void {
    this.resumedAt = now;
  }
}
