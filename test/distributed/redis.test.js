import { redisLocks } from 'lockwork/redis';
import { describe, expect, test } from 'vitest';
import { contract } from './contract/index.js';
import { backends } from './support/backends.js';
import { SHORT_TTL, codeOf } from './support/stage.js';

const KEY = 'lockwork:v1:{163}:lock:m';
const COUNTER = 'lockwork:v1:{163}:fence';
// So long that a test ends before any heartbeat or expiry.
const ttl = 600_000;

describe('redis', () => void contract(backends.redis));

describe('ioredis', () => {
  const stage = contract(backends.ioredis);
  const scriptCalls = async () => Number(/cmdstat_evalsha:calls=(\d+)/.exec(await stage.view.client.info('all'))[1]);
  const listening = (count) => expect.poll(() => stage.view.client.pubsub('CHANNELS')).toHaveLength(count);

  test('stores format 1', async () => {
    const { client } = stage.view;
    const [a, b] = await stage.providers(2);
    await client.flushall();
    const lease = await a.mutex('m').lockAsync();
    expect((await client.keys('*')).sort()).toEqual([COUNTER, `${KEY}:owner`]);
    expect(await client.get(COUNTER)).toBe(String(lease.fence));
    await a.mutex('é😀 long name').lockAsync();
    expect(await client.exists('lockwork:v1:{8}:lock:é😀 long name:owner')).toBe(1);
    expect(await client.get(`${KEY}:owner`)).toMatch(/^[\w-]{20}:1:10000:0$/);
    const reading = b.rwLock('m').read.lockAsync();
    await stage.queued(1);
    const [token] = await client.lrange(`${KEY}:queue`, 0, -1);
    expect(token).toMatch(/^[\w-]{20}:1:10000:1$/);
    expect(await client.hkeys(`${KEY}:book`)).toEqual([token]);
    await expect.poll(() => client.pubsub('CHANNELS')).toEqual([`lockwork:v1:${token.slice(0, 20)}`]);
    for (const key of await client.keys('*')) expect(await client.pttl(key)).toBeGreaterThan(0);
    await Promise.all([lease.unlock(), reading]);
    expect(await client.zrange(`${KEY}:sharers`, 0, -1)).toEqual([token]);
    await a.semaphore('s', 5).lockAsync({ permits: 2 });
    expect(await client.hgetall('lockwork:v1:{26}:semaphore:s:book')).toEqual({ used: '2', total: '5' });
    for (const key of await client.keys('*')) expect(await client.pttl(key)).toBeGreaterThan(0);
  });

  test('fences grow while the clock is behind the last one, and when the counter is stale', async () => {
    const { client } = stage.view;
    const [a, b] = await stage.providers(2, { ttl });
    const ahead = BigInt(Date.now() + 3_600_000) * 1000n;
    await client.set(COUNTER, ahead);
    const first = await a.mutex('m').lockAsync();
    const [published, own] = [b.rwLock('m').read.lockAsync(), stage.queued(1).then(() => a.mutex('m').lockAsync())];
    await Promise.all([stage.queued(2), listening(2)]);
    await first.unlock();
    const second = await published;
    await second.unlock();
    expect(first.fence).toBe(ahead + 1n);
    expect(second.fence).toBeGreaterThan(first.fence);
    expect((await own).fence).toBeGreaterThan(second.fence);

    await (await own).unlock();
    await client.set(COUNTER, 7);
    expect((await a.mutex('m').lockAsync()).fence).toBeGreaterThan(ahead - 3_600_000_000n);
  });

  test('any number of names leave at most 256 counters, which expire', async () => {
    const { client } = stage.view;
    const { locks } = await stage.connect();
    await client.flushall();
    await Promise.all(Array.from({ length: 3000 }, (_, i) => locks.mutex(`name ${i}`).withLockAsync(() => {})));
    expect(await client.info('keyspace')).toContain('keys=256,expires=256,');
  });

  test('takes two calls uncontended, and fewer than one for each hand-off within a process', async () => {
    const lock = (await stage.connect({ ttl })).locks.mutex('m');
    const rounds = async () => {
      for (let i = 0; i < 100; i++) await lock.withLockAsync(() => {});
    };
    const before = await scriptCalls();
    await rounds();
    expect((await scriptCalls()) - before).toBe(200);
    await Promise.all(Array.from({ length: 8 }, rounds));
    expect((await scriptCalls()) - before - 200).toBeLessThanOrEqual(400);
  });

  test('hand-offs within a process overtake nobody, skip those who gave up, and raise the fence', async () => {
    const [a, b] = await stage.providers(2, { ttl });
    const first = await a.mutex('m').lockAsync();
    const turns = [];
    const givesUp = new AbortController();
    const waits = [];
    for (const [i, locks] of [a, a, a, a, b, a, a].entries()) {
      const take = ({ fence }) => (turns.push([i, fence]), givesUp.abort());
      waits.push(locks.mutex('m').withLockAsync(take, { signal: i === 2 ? givesUp.signal : undefined }));
      await stage.queued(i + 1);
    }
    await Promise.allSettled([first.unlock(), ...waits]);
    expect(turns.map(([i]) => i)).toEqual([0, 1, 3, 4, 5, 6]);
    expect(turns.filter(([, fence], i) => fence <= (turns[i - 1]?.[1] ?? first.fence))).toEqual([]);
  });

  test('a lock that is gone at a hand-off within a process is lost to both callers', async () => {
    const lock = (await stage.connect({ ttl })).locks.mutex('m');
    const [first, second] = [lock.lockAsync(), lock.lockAsync()];
    const leaving = await first;
    await stage.view.revoke();
    await leaving.unlock();
    const entered = await second;
    expect(leaving.signal.aborted).toBe(true);
    // Either it came under the lost token and has been told, or the server granted it afresh.
    expect(entered.held).toBe((await stage.view.client.exists(`${KEY}:owner`)) === 1);
  });

  test('a holder is told as soon as the server grants its lock to another caller of its provider', async () => {
    const lock = (await stage.connect({ ttl })).locks.mutex('m');
    const [first, second, third] = [lock.lockAsync(), lock.lockAsync(), lock.lockAsync()];
    const overtaken = await first;
    await stage.view.client.del(`${KEY}:owner`);
    await lock.tryLockAsync();
    const holder = await second;
    expect([overtaken.held, holder.held]).toEqual([false, true]);
    await overtaken.unlock();
    expect(await stage.view.waiters()).toBe(1);
    await holder.unlock();
    expect((await third).fence).toBeGreaterThan(holder.fence);
  });

  test('a late message of a grant that has expired grants nothing', async () => {
    const { client } = stage.view;
    const [a, b] = await stage.providers(2, { ttl });
    const earlier = await a.mutex('m').withLockAsync(({ fence }) => fence);
    const holder = await a.mutex('m').lockAsync();
    const waiting = b.mutex('m').lockAsync();
    await Promise.all([stage.queued(1), listening(1)]);
    const [token] = await client.lrange(`${KEY}:queue`, 0, 0);
    await b.mutex('m').tryLockAsync();
    const calls = await scriptCalls();
    await client.publish(`lockwork:v1:${token.slice(0, 20)}`, `${token} ${earlier} ${Date.now() * 1000}`);
    await expect.poll(scriptCalls).toBeGreaterThan(calls);
    await holder.unlock();
    expect((await waiting).fence).toBeGreaterThan(holder.fence);
  });

  test('a hand-off whose call is cut off leaves no token in the queue', async () => {
    const { locks, proxy, client } = await stage.connect({ ttl, kind: 'redis' });
    const [first, second] = [locks.mutex('m').lockAsync(), locks.mutex('m').lockAsync()];
    const leaving = await first;
    proxy.silence();
    const left = leaving.unlock();
    // A thread that was held up asks the server instead, and then that call fails.
    const entering = second.catch(() => undefined);
    await expect.poll(proxy.delayed).toBeGreaterThan(0);
    proxy.cut();
    await Promise.all([left, client.ping()]);
    const entered = await entering;
    await (entered ? entered.unlock() : stage.view.client.del(`${KEY}:owner`));
    await expect.poll(() => stage.view.client.keys(`${KEY}:*`)).toEqual([]);
  });

  test.each(['ioredis', 'redis'])('a message wakes a waiter on %s, and then its connection closes', async (kind) => {
    const [a, b] = [await stage.connect({ ttl }), await stage.connect({ ttl, kind })];
    const lease = await a.locks.mutex('m').lockAsync();
    const waiting = b.locks.mutex('m').lockAsync();
    await listening(1);
    await lease.unlock();
    expect((await waiting).fence).toBeGreaterThan(lease.fence);
    await expect.poll(b.proxy.connections).toBe(1);
  });

  test('a waiter that may not subscribe still gets its turn', async () => {
    const { client } = stage.view;
    await client.acl('SETUSER', 'deaf', 'on', '>secret', '~*', '+@all', 'resetchannels');
    const [a, b] = await stage.providers(2, { ttl: SHORT_TTL, settings: { username: 'deaf', password: 'secret' } });
    const lease = await a.mutex('m').lockAsync();
    const waiting = b.mutex('m').lockAsync();
    await stage.queued(1);
    await lease.unlock();
    expect((await waiting).held).toBe(true);
  });

  test('a waiter that was paused through its grant gets a later fence than those who passed it', async () => {
    const [[locks], waiter] = await Promise.all([stage.providers(1), stage.spawn({ ttl: SHORT_TTL })]);
    const first = await locks.mutex('m').lockAsync();
    const waiting = waiter.ask('lock', 'm');
    await listening(1);
    waiter.child.kill('SIGSTOP');
    await first.unlock();
    const second = await locks.mutex('m').lockAsync();
    waiter.child.kill('SIGCONT');
    await stage.queued(1);
    await second.unlock();
    expect(await waiting).toBeGreaterThan(second.fence);
    await waiter.ask('close');
  });

  test('readers and permits renew themselves, and expire with a holder that has gone silent', async () => {
    const [gone, alive, next] = await Promise.all([1, 2, 3].map(() => stage.connect({ ttl: SHORT_TTL })));
    await gone.locks.semaphore('s', 3).lockAsync({ permits: 2 });
    await gone.locks.rwLock('m').read.lockAsync();
    const kept = await alive.locks.semaphore('s', 3).lockAsync();
    gone.proxy.silence();
    await Promise.all([next.locks.semaphore('s', 3).lockAsync({ permits: 2 }), next.locks.mutex('m').lockAsync()]);
    expect(await codeOf(next.locks.semaphore('s', 3).lockAsync({ timeout: 500 }))).toBe('ERR_LOCK_TIMEOUT');
    expect(kept.held).toBe(true);
  });

  test('a lease outlasts a broken link and a flushed script cache', async () => {
    const { locks, proxy } = await stage.connect({ ttl: 3000, kind: 'redis' });
    await locks.mutex('m').withLockAsync(async () => {
      await stage.view.client.script('FLUSH');
      const expiry = await stage.view.client.pexpiretime(`${KEY}:owner`);
      proxy.cut();
      await expect.poll(() => stage.view.client.pexpiretime(`${KEY}:owner`)).toBeGreaterThan(expiry);
    });
  });

  test('both clients agree under a keyPrefix, and prefixes keep locks apart', async () => {
    const settings = { keyPrefix: 'app:' };
    const a = await stage.connect({ settings: { ...settings, stringNumbers: true } });
    const b = await stage.connect({ settings, kind: 'redis' });
    const c = await stage.connect({ settings, prefix: 'other' });
    await a.locks.mutex('m').lockAsync();
    expect(await b.locks.mutex('m').tryLockAsync()).toBeUndefined();
    expect(await c.locks.mutex('m').tryLockAsync()).toBeDefined();
  });

  test('refuses a bad client or option', () => {
    const { client } = stage.view;
    for (const args of [[], [{}], [client, null], [client, { ttl: '1' }]]) {
      expect(() => redisLocks(...args)).toThrow(TypeError);
    }
    for (const options of [{ ttl: 99 }, { ttl: Infinity }, { prefix: '' }, { prefix: '{}' }]) {
      expect(() => redisLocks(client, options)).toThrow(RangeError);
    }
  });
});
