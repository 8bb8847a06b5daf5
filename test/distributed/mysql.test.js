import { lockRow, mysqlLocks, updateVersioned } from 'lockwork/mysql';
import { createPool } from 'mysql2/promise';
import { expect, test } from 'vitest';
import { contract } from './contract/index.js';
import { connections, rows } from './contract/sql.js';
import { backends } from './support/backends.js';

const stage = contract(backends.mysql);
connections(stage, backends.mysql);
const driver = { mark: '`', borrow: (pool) => pool.getConnection(), rowsOf: ([result]) => result };
rows(stage, backends.mysql, { lockRow, updateVersioned, ...driver });

test('stores format 1', async () => {
  const { fence } = await (await stage.connect()).locks.mutex('m').lockAsync();
  const row = 'SELECT id, era, run = UUID_SHORT() >> 24 AS present FROM lockwork_fence_v1';
  expect((await stage.view.client.query(row))[0]).toEqual([{ id: 1, era: Number(fence >> 24n), present: 1 }]);
  const name = "CONCAT('lockwork:v1:', LEFT(SHA2('test\\0lockwork\\0m', 256), 52))";
  expect((await stage.view.client.query(`SELECT IS_FREE_LOCK(${name}) AS free`))[0]).toEqual([{ free: 0 }]);
});

const fenceOf = (locks) => locks.mutex('m').withLockAsync(({ fence }) => fence);

test('providers that start together agree on one era', async () => {
  await stage.view.client.query('DROP TABLE IF EXISTS lockwork_fence_v1');
  const fences = [];
  const take = (locks) => locks.mutex('m').withLockAsync(({ fence }) => fences.push(fence));
  await Promise.all((await stage.providers(8)).map(take));
  expect(fences.filter((fence, i) => i > 0 && fence <= fences[i - 1])).toEqual([]);
  expect(new Set(fences.map((fence) => fence >> 24n)).size).toBe(1);
});

test('a row that is lost gets its era back, which an open session still uses', async () => {
  const [a, b, c] = await stage.providers(3, { ttl: 600_000 });
  const fences = [await fenceOf(a)];
  await stage.view.client.query('DO SLEEP(1.1)');
  await stage.view.client.query('DROP TABLE lockwork_fence_v1');
  fences.push(await fenceOf(b), await fenceOf(a));
  await stage.view.client.query('UPDATE lockwork_fence_v1 SET run = run - 1000, era = era - 1000');
  fences.push(await fenceOf(c), await fenceOf(a));
  expect(fences.filter((fence, i) => i > 0 && fence <= fences[i - 1])).toEqual([]);
});

test('fences grow when the count carries over, for a session that was open before', async () => {
  const [a, b] = await stage.providers(2, { ttl: 600_000 });
  const fences = [await fenceOf(a), await fenceOf(b)];
  await stage.view.client.query('DO BENCHMARK(16777216, UUID_SHORT())');
  fences.push(await fenceOf(b), await fenceOf(a));
  expect(fences.filter((fence, i) => i > 0 && fence <= fences[i - 1])).toEqual([]);
  expect(fences[2] >> 24n).toBeGreaterThan(fences[1] >> 24n);
});

test('fences grow on a server that takes over with a lower count and a clock that is behind', async () => {
  const [a, b] = await stage.providers(2);
  const era = ((await fenceOf(a)) >> 24n) + 3600n;
  await stage.view.client.query(`UPDATE lockwork_fence_v1 SET run = run + 1000, era = ${era}`);
  expect((await fenceOf(b)) >> 24n).toBe(era + 1n);
});

test('names belong to one database, and a pool without one is refused', async () => {
  await stage.view.client.query('CREATE DATABASE other');
  const [a, b] = [await stage.connect(), await stage.connect({ settings: { database: 'other' } })];
  await a.locks.mutex('m').lockAsync();
  expect(await b.locks.mutex('m').tryLockAsync()).toBeDefined();
  const pool = createPool({ host: '127.0.0.1', port: stage.ports[0] });
  stage.defer(() => pool.end());
  expect(() => mysqlLocks(pool)).toThrow(/must name a database/);
});

test("takes a callback pool too, whatever shape the pool's results have", async () => {
  const { client } = await stage.connect({ settings: { rowsAsArray: true, typeCast: false, nestTables: true } });
  const locks = mysqlLocks(client.pool);
  stage.defer(locks.close);
  expect(await locks.mutex('m').withLockAsync(({ fence }) => typeof fence)).toBe('bigint');
});

test('lockRow leaves no prepared statement behind for each timeout', async () => {
  const tx = await stage.view.client.getConnection();
  const prepared = async () => Number((await tx.query("SHOW STATUS LIKE 'Prepared_stmt_count'"))[0][0].Value);
  await tx.query('CREATE TABLE one AS SELECT 1 AS id');
  await tx.query('BEGIN');
  for (let i = 0; i < 20; i++) await lockRow(tx, { table: 'one', key: { id: 1 } }, { timeout: 5000 + i });
  const count = await prepared();
  await tx.query('ROLLBACK').then(() => tx.release());
  expect(count).toBeLessThanOrEqual(1);
});

test('refuses what is not a pool, and the callback API for rows', async () => {
  expect(() => mysqlLocks({})).toThrow(TypeError);
  await expect(lockRow(stage.view.client.pool, { table: 't', key: { id: 1 } })).rejects.toThrow(TypeError);
});
