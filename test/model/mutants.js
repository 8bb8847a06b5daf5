// Seeded bugs, by file: [name, text to find, its replacement, the scenario that must catch it]. The text must be there
// exactly once, or the run fails.
const BUGS = {
  'core/line.ts': [
    ['a line shrinks over a new waiter', 'seen + LONG_JOIN', 'seen', 'QueueLock: a line shrinks as a waiter joins'],
    ['a dropped notify', 'Atomics.notify(', 'void (', 'Mutex: three threads'],
    ['a place that is never given back', 'this.set(place, OWNER, 0);', '', 'Mutex: three threads'],
    [
      'the last waiter is served first',
      'isBefore(ticket, firstTicket)',
      'isBefore(firstTicket, ticket)',
      'QueueLock: three threads',
    ],
    [
      'a stalled waiter is never passed over',
      '|| this.isStalled(place, traits)',
      '',
      'QueueLock: a busy async waiter is passed over',
    ],
    ['dead waiters stay in line', 'owner === 0 || roster.probe(owner)', 'true', 'QueueLock: a death among three'],
    [
      'a late mark hits the next user of a place',
      '!== ticket) return false;',
      '!== ticket);',
      'Barrier: two parties, two rounds',
    ],
  ],
  'core/atomic.ts': [['tickets do not wrap', '((b - a) | 0) > 0', 'b > a', 'QueueLock: three threads']],
  'core/waiter.ts': [
    [
      'no re-check after announcing',
      'return gate.take(request, this.place);',
      'return undefined;',
      'Mutex: two threads, twice each',
    ],
    [
      'a waiter that gives up keeps its wake-up',
      'this.gate.passOn(granted)',
      'granted && this.gate.passOn(granted)',
      'QueueLock: a timeout ahead of a waiter',
    ],
    ['losses are not counted', 'this.losses++', '', 'Mutex: no waiter starves'],
  ],
  'core/block.ts': [
    ['a timed-out waiter keeps its grant', 'if (result !== undefined) break;', '', 'Mutex: a timeout'],
    ['a timeout comes early', 'now >= request.deadline', 'now + 1 >= request.deadline', 'Mutex: a timeout'],
    ['a board outlives its wait', 'vigil?.end();', '', 'Deadlock: none when the holder has moved on'],
  ],
  'core/task-queue.ts': [
    ['a cancelled task strands the next', 'if (wasFirst) this.poke();', '', 'Mutex: an abort ahead of a task'],
    [
      'a waitAsync is left pending',
      'if (this.listening) Atomics',
      'if (false) Atomics',
      'Mutex: an abort ahead of a task',
    ],
  ],
  'core/convoy.ts': [['a call overtakes its convoy', 'task.since, fn), task)', 'task.since, fn))', 'Mutex: a convoy']],
  'core/wait.ts': [
    ['a task overtakes its own thread', 'request.sync || !gate.tasks', 'true', 'Mutex: tasks of one thread'],
  ],
  'core/roster.ts': [
    ['a live thread is taken for dead', '!host.hasEnded(', 'false && (', 'Mutex: a timeout'],
    [
      'a new thread is taken for the dead one',
      'this.field(id, ID) === id;',
      'this.field(id, ID) > 0;',
      'Mutex: a new thread gets the row of a dead holder',
    ],
  ],
  'core/deadlock.ts': [
    ['a cycle is not confirmed', 'notice.echoes?.includes(name)', 'true', 'Deadlock: none from a stale board'],
    ['probes are not echoed', 'echoes.length > 0', 'false', 'Deadlock: two threads'],
    ['chains are not relayed', 'thread.tables.size > 1', 'false', 'Deadlock: across tables that no thread has all of'],
  ],
  'core/notices.ts': [
    [
      'an awaiting thread counts as blocked',
      'blocking: request.blocking',
      'blocking: true',
      'Deadlock: none through a task that does not wait',
    ],
  ],
  'core/acquire.ts': [
    [
      'a waiting allOf counts as a writer',
      'setUntouched(true)',
      'setUntouched(false)',
      'allOf: a death while it waits for the rest',
    ],
    ['a failed allOf keeps its first lock', 'if (!done)', 'if (false)', 'allOf: all or none'],
    ['a repair is forgotten', 'lock.markRepaired();', '', 'Mutex: a death among three'],
  ],
  'core/ticker.ts': [['an abort dies with its thread', ' check();', ';', 'SharedSignal: its thread dies in abort()']],
  'core/guard.ts': [['a second unlock frees the lock', 'this.issuer = undefined;', '', 'Mutex: a second unlock']],
  'locks/exclusive.ts': [
    [
      'a failed CAS counts as taking the lock',
      'word, mine)) continue;',
      'word, mine));',
      'Mutex: a try behind a waiter',
    ],
    ['a used wake-up is not passed on', 'Atomics.or(this.words, STATE, WAKE)', 'this.word', 'Mutex: three threads'],
    [
      'a release counts on an async waiter',
      '(line.get(first, TRAITS) & ASYNC) === 0) return;',
      'true) return;',
      'Mutex: a busy async waiter strands nobody',
    ],
    ['a fair lock is barged', 'fair ? INSISTS : 0', '0', 'QueueLock: a try behind a waiter'],
    [
      'QUEUED is cleared under a late waiter',
      'if (this.line.hasAny(INSISTS)) Atomics',
      'if (false) Atomics',
      'QueueLock: three threads',
    ],
    [
      'a writer misses a late reader',
      'mine & ~READERS)) continue;',
      'mine & ~READERS)) Atomics.store(words, STATE, mine & ~READERS);',
      'RwLock fair rwr: three threads',
    ],
    ['a death goes unreported', '(word & UNTOUCHED) !== 0', 'true', 'Mutex: a death'],
    [
      'recover jumps the line',
      'retry.waiterAhead(request, place) !== NOWHERE',
      'false',
      'QueueLock: a death among three',
    ],
    [
      'a busy waiter that nobody woke blocks the line',
      'this.line.nudgeAsync();',
      '',
      'QueueLock: two busy async waiters',
    ],
  ],
  'locks/reader.ts': [
    ['a reader ignores a writer inside', 'flags !== WRITER_INSIDE', 'true', 'RwLock fair wrw: three threads'],
    ['the last reader wakes nobody', /(?<=lane, 1\);\s*)this.writer.wake\(\);/, '', 'RwLock fair rwr: three threads'],
    ['a solo reader wakes nobody', 'SOLO) & QUEUED', 'SOLO) & 0', 'RwLock fair solo rwr: three threads'],
    ['a downgrade hides its reader', 'this.writer.expectReaders();', '', 'RwLock fair: a downgrade'],
    ['a queued writer gives no edge', 'ahead === NOWHERE ? []', 'true ? []', 'Deadlock: through a queued writer'],
  ],
  'locks/writer.ts': [
    [
      'readers are not preferred',
      "policy === 'fair' ?",
      'true ?',
      'RwLock reader-preferring: a writer queues, then a reader',
    ],
    ['a dead reader stays', 'this.lanes.reap()', 'false', 'RwLock fair rwr: a death'],
    ['a dead solo reader stays', '!roster.probe(', 'false && (', 'RwLock fair solo rwr: a death'],
  ],
  'locks/lanes.ts': [
    ['overflowing readers are not counted', 'overflow.span > 0', 'false', 'RwLock fair: more readers than lanes'],
  ],
  'locks/reentrant.ts': [
    [
      'two children of one hold overlap',
      'parent.token === lock.holds - 1',
      'true',
      'ReentrantLock unfair: two children of one hold',
    ],
    [
      'an outer unlock frees an inner hold',
      'if (this.holds > 1)',
      'if (this.holds > 1 && level > 0)',
      'ReentrantLock unfair: nested calls',
    ],
  ],
  'locks/seq-lock.ts': [
    [
      'a read is not validated',
      '=== seen ? result : TORN',
      '=== seen ? result : result',
      'SeqLock: a writer and a reader',
    ],
    [
      'a lane opens during a write',
      'this.admitReader() !== WRITER_INSIDE',
      'this.admitReader()',
      'SeqLock: a writer and a reader',
    ],
  ],
  'locks/all-of.ts': [['allOf keeps the order given', '.sort(compare)', '', 'allOf: opposite orders']],
  'coordination/permits.ts': [
    ['permits are not counted again', 'this.hasRoomFor(0)', 'true', 'Semaphore fair 2: three threads'],
    [
      'a busy waiter that nobody woke blocks the permits',
      'this.line.nudgeAsync();',
      '',
      'Semaphore fair: two busy async waiters',
    ],
  ],
  'coordination/condition.ts': [
    [
      'a scan keeps waiters that came during it',
      'isBefore(ticket, start)',
      'true',
      'Condition: the longest waiter is notified first',
    ],
    [
      'a busy waiter keeps its notification',
      'line.isStalled(',
      'false && (',
      'Condition: a busy waiter passes its notification on',
    ],
    [
      'a timeout swallows a notification',
      'RELEASED)) return true;',
      'RELEASED)) return undefined;',
      'Condition: a timeout swallows no notification',
    ],
    [
      'a notification dies with its waiter',
      'if (this.cancel(place))',
      'if (false)',
      'Condition: a waiter dies with its notification',
    ],
  ],
  'coordination/barrier.ts': [
    [
      'a party gives up a round that is over',
      '? undefined : this.take(undefined, place)',
      '? undefined : undefined',
      'Barrier: a timeout breaks it for all or for none',
    ],
    [
      'a reset lets waiters pass',
      'this.endRound(round, RELEASED | BROKEN)',
      'this.endRound(round, RELEASED)',
      'Barrier: a reset',
    ],
  ],
  'coordination/latch.ts': [
    ['a latch wakes one waiter', 'this.line.all()', 'this.line.all().slice(0, 1)', 'Latch: two wait'],
  ],
  'coordination/once.ts': [
    ['no second look at done', /if \(this.done\) return;(?=\s*const \{ observer)/, '', 'Once: three callers'],
  ],
  'coordination/shared-signal.ts': [
    ['an abort wakes nobody', /(?<=0, 1\);\s*)Atomics.notify/, 'void', 'SharedSignal: ends an async wait'],
  ],
  'cells/cell.ts': [
    ['an update is not retried', '=== old) return next;', '=== old || true) return next;', 'Cell.int32: updates'],
  ],
  'cells/record-store.ts': [
    [
      'a record is not validated',
      '=== commits) return commits;',
      '|| true) return commits;',
      'VersionedCell: a reader is lapped',
    ],
    [
      'an overtaken writer goes on writing',
      'if (Atomics.load(words, HEAD) !== mine) continue;',
      '',
      'VersionedCell: a change and its undoing',
    ],
  ],
};

export const mutants = Object.entries(BUGS).flatMap(([file, bugs]) =>
  bugs.map(([name, from, to, scenario]) => ({ name, file, from, to, scenario })),
);
