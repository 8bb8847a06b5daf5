import { describe, expect, test } from 'vitest';
import { contract } from './contract/index.js';
import { backends } from './support/backends.js';

describe.each([backends.ioredisCluster, backends.redisCluster])('$kind', (backend) => {
  const stage = contract(backend);

  test('locks spread over the nodes, and a message from any node wakes a waiter', async () => {
    // So long that no heartbeat can find the grants.
    const [a, b] = await stage.providers(2, { ttl: 600_000 });
    const names = Array.from({ length: 20 }, (_, i) => `name ${i}`);
    const leases = await Promise.all(names.map((name) => a.mutex(name).lockAsync()));
    for (const node of stage.view.nodes) expect(await node.keys('*:owner')).not.toEqual([]);
    const waits = names.map((name) => b.mutex(name).lockAsync());
    await stage.queued(names.length);
    await expect.poll(stage.view.leftovers).toContainEqual(expect.stringMatching(/^lockwork:v1:[\w-]{20}$/));
    await Promise.all([...leases.map((lease) => lease.unlock()), ...waits]);
  });
});
