// For each engine: its servers, and a view of what they hold from the outside.
import { clients } from './clients.js';
import * as servers from './servers.js';

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

async function inspectRedis(ports) {
  const nodes = await Promise.all(ports.map(async (port) => (await clients.ioredis({ ports: [port] })).client));
  const onEach = async (ask) => (await Promise.all(nodes.map(ask))).flat();
  const queueLengths = async (node) => Promise.all((await node.keys('*:queue')).map((key) => node.llen(key)));
  // Fence counters belong to no one lock, and are meant to stay.
  const lockKeys = async (node) => (await node.keys('*')).filter((key) => !/:v1:\{\d+\}:fence$/.test(key));
  return {
    client: nodes[0],
    nodes,
    leftovers: () =>
      onEach(async (node) => [...(await lockKeys(node)), ...(await node.pubsub('CHANNELS', 'lockwork*'))]),
    waiters: async () => sum(await onEach(queueLengths)),
    revoke: () => onEach((node) => node.flushall()),
    end: () => nodes.forEach((node) => node.disconnect()),
  };
}

async function inspectPostgres(ports) {
  const { client, end } = await clients.postgres({ ports: ports.slice(-1) });
  const locks = async (what, where = 'true') =>
    (await client.query(`SELECT ${what} FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND ${where}`)).rows;
  return {
    client,
    leftovers: () => locks('pid'),
    waiters: async () => (await locks('pid', 'NOT granted')).length,
    revoke: () => locks('pg_terminate_backend(pid, 10000)', 'granted'),
    end,
  };
}

async function inspectMysql(ports) {
  const { client, end } = await clients.mysql({ ports });
  const sessions = async (where = 'true') => {
    const others = "user = 'root' AND id <> CONNECTION_ID()";
    return (await client.query(`SELECT id AS id FROM information_schema.processlist WHERE ${others} AND ${where}`))[0];
  };
  return {
    client,
    // A named lock cannot outlive its connection.
    leftovers: sessions,
    waiters: async () => (await sessions("state = 'User lock'")).length,
    revoke: async () => Promise.all((await sessions()).map(({ id }) => client.query(`KILL ${id}`))),
    end,
  };
}

async function inspectZooKeeper(ports) {
  const { client, end } = await clients.zookeeper({ ports, ttl: 15_000 });
  const children = (path) =>
    client.get_children(path, false).then(
      (names) => names.map((name) => `${path}/${name}`),
      (error) => (error.message.startsWith('-101') ? [] : Promise.reject(error)),
    );
  const queues = async () => Promise.all((await children('/lockwork')).map(children));
  return {
    client,
    leftovers: () => children('/lockwork'),
    waiters: async () => sum((await queues()).map((nodes) => Math.max(nodes.length - 1, 0))),
    revoke: async () => Promise.all((await queues()).flat().map((path) => client.delete_(path, -1))),
    end,
  };
}

const redis = {
  start: async () => [await servers.startRedis()],
  inspect: inspectRedis,
  rwLock: true,
  semaphore: true,
  fifo: true,
};
const cluster = { ...redis, start: servers.startRedisCluster };
const postgres = {
  kind: 'postgres',
  start: async () => [await servers.startPostgres()],
  inspect: inspectPostgres,
  rwLock: true,
  fifo: true,
};

export const backends = {
  local: { kind: 'local', start: () => [], rwLock: true, semaphore: true, fifo: true },
  ioredis: { ...redis, kind: 'ioredis' },
  redis: { ...redis, kind: 'redis' },
  ioredisCluster: { ...cluster, kind: 'ioredis cluster' },
  redisCluster: { ...cluster, kind: 'redis cluster' },
  redlock: {
    kind: 'redlock',
    start: () => Promise.all([servers.startRedis(), servers.startRedis(), servers.startRedis()]),
    inspect: inspectRedis,
    unfenced: true,
  },
  postgres,
  pgbouncer: {
    ...postgres,
    async start() {
      const server = await servers.startPostgres();
      return [await servers.startPgBouncer(server), server];
    },
  },
  mysql: { kind: 'mysql', start: async () => [await servers.startMysql()], inspect: inspectMysql, fifo: true },
  zookeeper: {
    kind: 'zookeeper',
    start: async () => [await servers.startZooKeeper()],
    inspect: inspectZooKeeper,
    rwLock: true,
    fifo: true,
  },
};
