import { host } from '#host';
import { RUSH_MS, RUSH_STRIDE } from './tuning.js';

/**
 * The clock that times async waits for the statistics. In a rush, when waits begin and end faster than the clock is
 * worth reading, several share one reading. No deadline depends on it.
 */
class Rush {
  /** Readings in a row that came soon after the last. */
  private quick = 0;
  private left = 0;
  private reading = -Infinity;

  /** While it is, the ticker is running, and ends the rush at its next tick. */
  get isOn(): boolean {
    return this.quick === RUSH_STRIDE;
  }

  /** The first wait of a queue asks for a `fresh` reading: the thread may have spent any time since the last. */
  now(fresh = false): number {
    if (--this.left <= 0 || fresh) {
      const now = host.now();
      this.quick = now - this.reading < RUSH_MS ? Math.min(this.quick + 1, RUSH_STRIDE) : 0;
      this.left = this.isOn ? RUSH_STRIDE : 1;
      this.reading = now;
    }
    return this.reading;
  }

  end(): void {
    this.quick = 0;
    this.left = 0;
  }
}

export const rush = new Rush();
