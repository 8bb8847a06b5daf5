import { host } from '#host';
import { RUSH_MS, RUSH_STRIDE } from './tuning.js';

/**
 * The clock that times the waits of one queue, for the statistics. In a rush, when they begin and end faster than the
 * clock is worth reading, several share one reading. No deadline depends on it.
 */
export class Rush {
  /** Readings in a row that came soon after the last. */
  private quick = 0;
  private left = 0;
  private reading = -Infinity;

  get isOn(): boolean {
    return this.quick === RUSH_STRIDE;
  }

  /** The first wait to begin and the last to end ask for a `fresh` reading, so that no long stretch goes unseen. */
  now(fresh: boolean): number {
    if (--this.left <= 0 || fresh) {
      const now = host.now();
      this.quick = now - this.reading < RUSH_MS ? Math.min(this.quick + 1, RUSH_STRIDE) : 0;
      this.left = this.isOn ? RUSH_STRIDE : 1;
      this.reading = now;
    }
    return this.reading;
  }

  end(): void {
    this.quick = this.left = 0;
  }
}
