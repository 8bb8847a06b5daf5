// A contended caller first spins, with thread-local work between looks at the lock: very little if it has other work
// to get on with, and a long pause if the lock is hot, so that the holder keeps the cache line (see `Pace`). Then
// it takes a place in the lock's line and parks. On a barging lock a woken waiter can lose to a newcomer; after
// PATIENCE such losses it insists, and newcomers wait behind it.
//
// A parked waiter wakes by itself each tick, to look for dead threads, stalled async waiters and deadlocks. No ordinary
// wake-up depends on a tick.

export const NS_PER_MS = 1e6;

/** The shortest and the longest pause between two looks at a lock. A unit of `pause` is about a nanosecond. */
export const MIN_PAUSE = 8;
export const MAX_PAUSE = 1024;
/** The pauses that a caller makes before it takes a place, added up: about what it costs to park and be woken. */
export const SPINS = 32_768;
/** The same for a `SpinLock`. */
export const LONG_SPINS = 131_072;
/** A lock is hot for a thread that comes back to it within this time. Its pauses then are up to HOT_PAUSE long. */
export const HOT_CYCLE_NS = 200;
/** Very short waits in a row that are counted but not timed. */
export const UNTIMED_WAITS = 31;
/** More than a hold of a hot lock takes, so that turns grow for as long as they are used. */
export const PAUSE_PER_HOLD = 96;
/** Timed waits between two trials of a long pause. */
export const TRIAL_EVERY = 64;
export const HOT_PAUSE = 16_384;
/** The count of holds wraps here, so as to stay a small integer. */
export const MAX_USES = 2 ** 30 - 1;
/** Looks at a hot lock before parking, and the pause with which a woken waiter lets the holder finish its turn. */
export const MIN_LOOKS = 8;
export const HOT_TURN = 262_144;
/** Naps that a caller of an `RwLock` takes for the line to empty before it joins. Each is twice the last. */
export const DRAIN_NAPS = 12;
export const DRAIN_NAP = 65_536;
export const MAX_DRAIN_NAP = 4_000_000;
/** It joins after this many in a row in which the line took longer than SLOW_HOLD a waiter. */
export const SLOW_NAPS = 3;
export const SLOW_HOLD = 250_000;
/** Looks in quick succession, for a holder that is about to leave. */
export const GLANCES = 32;
/** Looks that a writer takes for readers to leave their lanes. Readers respect its claim for twice as many. */
export const DRAIN_LOOKS = 6;
/** A reader whose lane was closed after fewer reads than this does the next SOLO_READS in the lock word. */
export const READS_WORTH_A_LANE = 8;
export const SOLO_READS = 2048;
/**
 * Looks at its own place that a waiter of a fair lock takes before it parks: longer than a wake-up, or two threads
 * that have once parked go on parking for each other.
 */
export const LINGER = 12_288;
/** The most waits in a row that skip that, once it has proved useless. */
export const MAX_SKIPPED_LINGERS = 31;
export const PATIENCE = 2;

export const FIRST_TICK_MS = 2;
/** What each place in the line adds to that: in a long line, a long wait is routine. */
export const TICK_MS_PER_PLACE = 0.5;
export const TICK_MS = 25;
/** A tick is most of what a parked waiter costs. So a long wait that can be in no cycle ticks less often. */
export const LONG_WAIT_MS = 100;
export const SLOW_TICK_MS = 55;
/** A longer line ticks no more often, all told, than one of this length. */
export const CROWD = 16;
/** While a chain of waits is relayed, or `Atomics.waitAsync` is missing. */
export const QUICK_TICK_MS = 4;
/** How often a blocked thread looks at its `SharedSignal`. */
export const SIGNAL_POLL_MS = 7;
/** How long a woken async waiter keeps its turn without running. */
export const GRACE_MS = 50;
/** The least time between two probes of one thread. */
export const PROBE_MS = 8;

/** A queue longer than this outlives garbage collections. */
export const LONG_QUEUE = 4096;
/** Behind this many tasks, the calls that come within CONVOY_MS share one. */
export const CONVOY_FROM = 4;
export const CONVOY_MS = 0.1;
/** After this many readings of the clock, each within RUSH_MS of the last, as many async waits share one. */
export const RUSH_STRIDE = 32;
export const RUSH_MS = 0.02;

/** The pause after a cell's CAS has failed, which it does only if another thread is updating the cell right now. */
export const CELL_PAUSE = 4096;
