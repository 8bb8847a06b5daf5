import { host } from '#host';
import type { WaitMode } from '../core/gate.js';
import { describeWaits, type Notice } from '../core/notices.js';
import { joinedTables, thread } from '../core/thread.js';

/** One call that is waiting. */
export interface WaitInfo {
  thread: string;
  lock: string;
  mode: WaitMode;
  /** False for an async call. */
  blocking: boolean;
  waitedMs: number;
  /** The threads that hold the lock. */
  heldBy: string[];
  /** Where the call was made, if its thread has `stacks` on. */
  site?: string;
}

/** Who waits for what. */
export interface Snapshot {
  /** The longest wait first. */
  waits: WaitInfo[];
}

/**
 * The waits of every thread that shares locks with this one. Another thread's wait shows up 2 to 55 ms after it began,
 * and its details are up to 55 ms old.
 */
export function inspect(): Snapshot {
  const notices = new Map<string, Notice>();
  for (const notice of describeWaits([...thread.queues].flatMap((queue) => queue.waits(Infinity)))) {
    notices.set(notice.id, notice);
  }
  for (const { roster, boards } of joinedTables()) {
    for (const id of roster.ids()) {
      const board = id === roster.me ? [] : boards.read(id);
      if (board.length === 0 || !roster.probe(id)) continue;
      for (const notice of board) if (!notice.relayed) notices.set(notice.id, notice);
    }
  }
  const now = host.timeOrigin + host.now();
  const waits = [...notices.values()]
    .sort((a, b) => a.since - b.since)
    .map(({ thread, lock, mode, blocking, since, heldBy, site }) => ({
      thread,
      lock,
      mode,
      blocking,
      waitedMs: Math.max(0, now - since),
      heldBy: [...heldBy],
      ...(site === undefined ? {} : { site }),
    }));
  return { waits };
}
