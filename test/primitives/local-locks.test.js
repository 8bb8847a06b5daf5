// The full contract of named locks runs in Node. This much shows that they work wherever the core entry does.
import { localLocks } from 'lockwork';
import { expect, test } from 'vitest';
import { nextTurn, range } from '../support/tools.js';

test('named locks exclude in order, raise their fence and time out', async () => {
  const locks = localLocks();
  const steps = [];
  const task = (id) =>
    locks.mutex('report').withLockAsync(async ({ fence }) => {
      steps.push(id);
      await nextTurn();
      steps.push(id);
      return fence;
    });
  const fences = await Promise.all(range(3).map(task));
  expect(steps).toEqual([0, 0, 1, 1, 2, 2]);
  expect(fences.map((fence) => fence - fences[0])).toEqual([0n, 1n, 2n]);

  const lease = await locks.mutex('report').lockAsync();
  await expect(locks.mutex('report').lockAsync({ timeout: 60 })).rejects.toMatchObject({ code: 'ERR_LOCK_TIMEOUT' });
  await locks.close();
  expect(lease.signal.aborted).toBe(true);
});
