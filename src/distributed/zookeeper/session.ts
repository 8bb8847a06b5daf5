import { ignore } from '../engine.js';

// `message` is a string, which the client's own types call a number.
type Callback<T extends unknown[]> = (code: number, message: unknown, ...results: T) => void;

/** The transactions that made a node, and that last added or removed a child of it. */
interface Stat {
  readonly czxid: number;
  readonly pzxid: number;
}

/** A node's children, as of transaction `zxid`. */
export interface Listing {
  readonly children: string[];
  readonly zxid: number;
}

/** What the locks need of a client of the `zookeeper` package. */
export interface ZooKeeperClient {
  readonly state: number;
  /** The session timeout that the server agreed to. */
  readonly timeout: number;
  a_create(path: string, data: string, flags: number, callback: Callback<[string]>): unknown;
  a_exists(path: string, watch: boolean, callback: Callback<[Stat]>): unknown;
  a_get(path: string, watch: boolean, callback: Callback<[]>): unknown;
  a_get_children2(path: string, watch: boolean, callback: Callback<[string[], Stat]>): unknown;
  a_delete_(path: string, version: number, callback: Callback<[]>): unknown;
  a_sync(path: string, callback: Callback<[]>): unknown;
  on(event: string, listener: (client: unknown, path: string) => void): unknown;
  off(event: string, listener: (client: unknown, path: string) => void): unknown;
}

const CONNECTED = 3;
const EPHEMERAL_SEQUENTIAL = 3;
const CONTAINER = 4;
const ANY_VERSION = -1;
const NO_NODE = -101;
const NODE_EXISTS = -110;
// Connection loss, operation timeout, session moved: the request may or may not have been carried out.
const INTERRUPTED: unknown[] = [-4, -7, -118];

const DATA = 'lockwork:v1';

function failure(code: number, message: unknown): Error {
  return Object.assign(new Error(`ZooKeeper error ${code} (${message})`), { errno: code });
}

/** Resolves to `undefined` on the code `expected`. */
function request<T>(send: (callback: Callback<[T]>) => unknown, expected?: number): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const refusal = send((code, message, result) => {
      if (code === 0) resolve(result);
      else if (code === expected) resolve(undefined);
      else reject(failure(code, message));
    });
    if (typeof refusal === 'number' && refusal < 0) reject(failure(refusal, 'the client refused the request'));
  });
}

/** For a request whose only result is that it succeeded. */
function succeeds(send: (callback: Callback<[]>) => unknown, expected?: number): Promise<boolean> {
  return request<true>((callback) => send((code, message) => callback(code, message, true)), expected).then(Boolean);
}

/**
 * The caller's session, as promises. Watches go through the client's events, since the client never frees a watch
 * callback. It listens only while a contender has a node.
 */
export class Session {
  private readonly contenders = new Set<(cause: Error) => void>();
  private readonly watchers = new Map<string, Set<() => void>>();
  private readonly listeners: Parameters<ZooKeeperClient['on']>[];
  private reconnected: { promise: Promise<void>; resolve: () => void } | undefined;

  constructor(private readonly client: ZooKeeperClient) {
    const onChange = (_client: unknown, path: string): void => this.watchers.get(path)?.forEach((wake) => wake());
    const onBreak = (): void => this.contenders.forEach((each) => each(new Error('the ZooKeeper link broke')));
    const onSettled = (): void => {
      this.reconnected?.resolve();
      this.reconnected = undefined;
    };
    this.listeners = [
      ['deleted', onChange],
      ['changed', onChange],
      ['connecting', onBreak],
      ['close', () => (onBreak(), onSettled())],
      ['connect', onSettled],
    ];
  }

  get timeout(): number {
    return this.client.timeout;
  }

  /** Calls `onBreak` on a disconnect: the client learns of an expiry only once it is back. Returns the way to stop. */
  join(onBreak: (cause: Error) => void): () => void {
    if (this.contenders.size === 0) for (const listener of this.listeners) this.client.on(...listener);
    this.contenders.add(onBreak);
    return () => {
      this.contenders.delete(onBreak);
      if (this.contenders.size === 0) for (const listener of this.listeners) this.client.off(...listener);
    };
  }

  /** Resolves to the new node's name. Missing parents are made as containers, which the server removes when empty. */
  async create(parent: string, stem: string): Promise<string> {
    for (;;) {
      const path = await request<string>(
        (done) => this.client.a_create(`${parent}/${stem}`, DATA, EPHEMERAL_SEQUENTIAL, done),
        NO_NODE,
      );
      if (path) return path.slice(path.lastIndexOf('/') + 1);
      await this.createContainer(parent);
    }
  }

  async list(path: string): Promise<Listing> {
    const send = (done: Callback<[Listing]>): unknown =>
      this.client.a_get_children2(path, false, (code, message, children, stat) =>
        done(code, message, { children, zxid: stat?.pzxid }),
      );
    return (await request(send, NO_NODE)) ?? { children: [], zxid: 0 };
  }

  stat(path: string): Promise<Stat | undefined> {
    return request((done) => this.client.a_exists(path, false, done), NO_NODE);
  }

  /** Resolves once `path` is gone or has changed, or `interrupt`'s argument is called. */
  async changed(path: string, interrupt: (wake: () => void) => void): Promise<void> {
    const watchers = this.watchers.get(path) ?? new Set();
    let wake = ignore;
    try {
      await new Promise<void>((resolve, reject) => {
        this.watchers.set(path, watchers.add((wake = resolve)));
        interrupt(wake);
        // Unlike exists, a read sets no watch on a node that has already gone.
        succeeds((done) => this.client.a_get(path, true, done), NO_NODE).then((there) => there || wake(), reject);
      });
    } finally {
      watchers.delete(wake);
      if (watchers.size === 0) this.watchers.delete(path);
    }
  }

  /**
   * Deletes a contender's node, found by its stem if the reply to its creation was lost. False if it was gone.
   * A node lives as long as its session, so this keeps on through a disconnect until the session is back or over.
   */
  async remove(parent: string, stem: string, known: string | undefined): Promise<boolean> {
    for (let interrupted = false; ; interrupted = true) {
      try {
        const node = known ?? (await this.find(parent, stem));
        if (!node) return false;
        const path = `${parent}/${node}`;
        return (await succeeds((done) => this.client.a_delete_(path, ANY_VERSION, done), NO_NODE)) || interrupted;
      } catch (error) {
        if (!INTERRUPTED.includes((error as { errno?: number }).errno)) return false;
        await this.reconnection();
      }
    }
  }

  private async find(parent: string, stem: string): Promise<string | undefined> {
    // This may be another server of the ensemble, which has yet to see the node.
    await succeeds((done) => this.client.a_sync(parent, done), NO_NODE);
    return (await this.list(parent)).children.find((child) => child.startsWith(stem));
  }

  private async reconnection(): Promise<void> {
    // The client fails its requests before it changes its state.
    await new Promise(setImmediate);
    if (this.client.state === CONNECTED || this.client.timeout < 0) return;
    if (!this.reconnected) {
      let resolve = ignore;
      this.reconnected = { promise: new Promise((settle) => (resolve = settle)), resolve };
    }
    return this.reconnected.promise;
  }

  private async createContainer(path: string): Promise<void> {
    if (path === '') throw new Error('the chroot of the ZooKeeper client does not exist');
    try {
      await request((done) => this.client.a_create(path, '', CONTAINER, done), NODE_EXISTS);
    } catch (error) {
      if ((error as { errno?: number }).errno !== NO_NODE) throw error;
      await this.createContainer(path.slice(0, path.lastIndexOf('/')));
      await this.createContainer(path);
    }
  }
}
