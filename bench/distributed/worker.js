// One process of a run: warms up, waits for the common start, and reports when each task asked, entered and left.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { contestants } from './contestants.js';

const { engine, contestant, ports, tasks, hold, warmUpMs } = JSON.parse(process.argv[2]);
const withLock = await contestants[engine][contestant](ports);

/** Enough for V8 to have compiled the client. */
const WARM_UP_TURNS = 8000;

// All processes of a machine share this clock.
const now = () => Number(process.hrtime.bigint()) / 1e6;

async function task(until, most = Infinity) {
  const turns = [];
  for (let asked; turns.length < most && (asked = now()) < until;) {
    await withLock(async () => {
      const entered = now();
      await (hold ? sleep(hold) : undefined);
      turns.push({ asked, entered, left: now() });
    });
  }
  return turns;
}

// Stays until its parent ends it.
process.on('disconnect', () => process.exit());
await Promise.all(Array.from({ length: tasks }, () => task(now() + warmUpMs, WARM_UP_TURNS / tasks)));
process.send('warm');
const [until] = await once(process, 'message');
process.send(await Promise.all(Array.from({ length: tasks }, () => task(until))));
