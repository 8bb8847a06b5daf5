import { lockRow, postgresLocks, updateVersioned } from 'lockwork/postgres';
import { describe, expect, test } from 'vitest';
import { contract } from './contract/index.js';
import { connections, rows } from './contract/sql.js';
import { backends } from './support/backends.js';
import { SHORT_TTL, codeOf, failure } from './support/stage.js';

describe('behind PgBouncer in transaction mode', () => void contract(backends.pgbouncer));

describe('PostgreSQL', () => {
  const stage = contract(backends.postgres);
  const ask = async (sql, db = stage.view.client) => Object.values((await db.query(sql)).rows[0]);
  connections(stage, backends.postgres);
  const driver = { mark: '"', borrow: (pool) => pool.connect(), rowsOf: (result) => result.rows };
  rows(stage, backends.postgres, { lockRow, updateVersioned, ...driver });

  test('stores format 1', async () => {
    const { fence } = await (await stage.connect()).locks.mutex('m').lockAsync();
    expect(await ask('SELECT last_value FROM lockwork.fence_v1')).toEqual([String(fence)]);
    const digest = "encode(substr(sha256('lockwork\\000m'::bytea), 1, 8), 'hex')";
    expect(await ask(`SELECT pg_try_advisory_xact_lock(('x' || ${digest})::bit(64)::int8)`)).toEqual([false]);
  });

  test('fences grow while the clock is behind them, and after the sequence is reset or restored', async () => {
    const fenceOf = (locks) => locks.mutex('m').withLockAsync(({ fence }) => fence);
    const [a, b, c] = await stage.providers(3);
    const first = await fenceOf(a);
    await ask("SELECT setval('lockwork.fence_v1', 1)");
    const second = await fenceOf(a);
    expect(second).toBeGreaterThan(first);
    await ask(`SELECT setval('lockwork.fence_v1', ${second - 3_600_000_000n})`);
    expect(await fenceOf(b)).toBeGreaterThan(second);

    const third = await fenceOf(a);
    await ask(`SELECT setval('lockwork.fence_v1', ${third - 5n})`);
    expect(await fenceOf(a)).toBeGreaterThan(third);

    const ahead = second + 3_600_000_000n;
    await ask(`SELECT setval('lockwork.fence_v1', ${ahead})`);
    expect([await fenceOf(c), await fenceOf(a)]).toEqual([ahead + 1n, ahead + 2n]);
  });

  test('providers that start together make one sequence', async () => {
    await stage.view.client.query('DROP SCHEMA IF EXISTS lockwork CASCADE');
    const providers = await stage.providers(8);
    const leases = await Promise.all(providers.map((locks, i) => locks.mutex(`name ${i}`).lockAsync()));
    expect(new Set(leases.map(({ fence }) => fence)).size).toBe(8);
  });

  test('a role without privileges is told what to ask for, and that is enough', async () => {
    await stage.view.client.query(
      'DROP SCHEMA IF EXISTS lockwork CASCADE; CREATE ROLE "An App" LOGIN PASSWORD \'throwaway\'',
    );
    const lock = (await stage.connect({ settings: { user: 'An App', database: 'postgres' } })).locks.mutex('m');
    const { code, cause } = await failure(lock.lockAsync());
    expect(code).toBe('ERR_UNAVAILABLE');
    await stage.view.client.query(cause.message.split('run: ')[1]);
    expect((await lock.lockAsync()).fence).toBeGreaterThan(0n);
  });

  test("a hold keeps no snapshot or transaction id, and the pool's limits do not end a wait", async () => {
    const options = '-c default_transaction_isolation=serializable';
    const [a, b] = await stage.providers(2, { settings: { statement_timeout: 500, query_timeout: 500, options } });
    await a.mutex('m').lockAsync();
    const holder = "pg_stat_activity WHERE state = 'idle in transaction'";
    expect(await ask(`SELECT backend_xid, backend_xmin FROM ${holder}`)).toEqual([null, null]);
    expect(await codeOf(b.mutex('m').lockAsync({ timeout: 700 }))).toBe('ERR_LOCK_TIMEOUT');
  });

  test('a wait without a timeout outlasts one statement, and ends when its link has gone silent', async () => {
    const [a, b] = [await stage.connect(), await stage.connect({ ttl: 500 })];
    await a.locks.mutex('m').lockAsync();
    const waiting = codeOf(b.locks.mutex('m').lockAsync());
    await stage.queued(1);
    const sent = b.proxy.requests();
    await expect.poll(b.proxy.requests).toBeGreaterThan(sent + 2);
    b.proxy.silence();
    expect(await waiting).toBe('ERR_UNAVAILABLE');
  });

  test('holders that all wait for another connection get an error, not a hang', async () => {
    const { locks } = await stage.connect({ ttl: SHORT_TTL / 2, connections: 1 });
    expect(await codeOf(locks.mutex('a').withLockAsync(() => locks.mutex('b').lockAsync()))).toBe('ERR_LIMIT');
  });

  test("lockRow restores the transaction's lock_timeout", async () => {
    const tx = await stage.view.client.connect();
    await tx.query("BEGIN; CREATE TABLE one AS SELECT 1 AS id; SET LOCAL lock_timeout = '7s'");
    await lockRow(tx, { table: 'one', key: { id: 1 } }, { timeout: 5000 });
    const setting = await ask('SHOW lock_timeout', tx);
    await tx.query('ROLLBACK').then(() => tx.release());
    expect(setting).toEqual(['7s']);
  });

  test('updateVersioned writes what fn changed in place, and does not write back what it left', async () => {
    const { client } = stage.view;
    await client.query(`CREATE TABLE docs AS SELECT 1 AS id, 0 AS version, '{"n": 1}'::jsonb AS body,
      '[1]'::jsonb AS list, '2020-01-01 00:00:00.123456'::timestamp AS at`);
    await updateVersioned(client, { table: 'docs', key: { id: 1 } }, (row) => (row.body.n++, { ...row }));
    const stored = await ask('SELECT body, list, at::text FROM docs');
    expect(stored).toEqual([{ n: 2 }, [1], '2020-01-01 00:00:00.123456']);
  });

  test('refuses a bad pool or option', () => {
    expect(() => postgresLocks({})).toThrow(TypeError);
    expect(() => postgresLocks(stage.view.client, { connections: 0 })).toThrow(RangeError);
  });
});
