import { host } from '#host';
import { randomUUID } from 'node:crypto';
import { type Attempt, type Claim, type Engine, type Grant, ignore } from '../engine.js';
import { Silence, backoff } from '../time.js';
import type { Connection } from './client.js';

// Sent whole each time: a retry after NOSCRIPT could put a slow node's acquire behind its release.
const IF_MINE = `if redis.call('GET', KEYS[1]) == ARGV[1] then return`;
const RENEW = `${IF_MINE} redis.call('PEXPIRE', KEYS[1], ARGV[2]) end return 0`;
const RELEASE = `${IF_MINE} redis.call('DEL', KEYS[1]) end return 0`;
const ACQUIRE = `if redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 1 end ${RENEW}`;

/** How long the other nodes get to break a tie once a majority has answered. */
const TIE_BREAK = 50;

/** `split`: a majority answered, but neither side has enough votes. */
type Verdict = 'yes' | 'no' | 'split';

class Node {
  private pending = 0;
  private heardAt = 0;

  constructor(private readonly connection: Connection) {}

  /** Such a node gets no new requests, so that they do not pile up in its client. */
  silentFor(ms: number): boolean {
    return this.pending > 0 && host.now() - this.heardAt > ms;
  }

  async run(script: string, key: string, args: string[]): Promise<boolean> {
    if (this.pending++ === 0) this.heardAt = host.now();
    try {
      return Number(await this.connection.eval(script, [key], args)) === 1;
    } finally {
      this.pending--;
      this.heardAt = host.now();
    }
  }
}

/** A lock that a majority of independent Redis servers must grant. */
export class RedlockEngine implements Engine {
  private readonly nodes: Node[];
  private readonly quorum: number;

  constructor(
    connections: Connection[],
    private readonly prefix: string,
    private readonly ttl: number,
  ) {
    this.nodes = connections.map((connection) => new Node(connection));
    this.quorum = Math.floor(connections.length / 2) + 1;
  }

  async acquire({ name }: Claim, attempt: Attempt): Promise<Grant | undefined> {
    for (let round = 2; ; round++) {
      const grant = await this.tryOnce(`${this.prefix}:v1:{redlock:${name}}`);
      if (grant || attempt.stopped) return grant;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, backoff(round));
        attempt.onStop = () => (clearTimeout(timer), resolve());
      });
      if (attempt.stopped) return undefined;
    }
  }

  private async tryOnce(key: string): Promise<Grant | undefined> {
    const { ttl } = this;
    const nodes = this.nodes.filter((node) => !node.silentFor(ttl));
    const args = [randomUUID(), String(ttl)];
    const poll = (script: string): Promise<Verdict> => this.count(nodes.map((node) => node.run(script, key, args)));
    const confirmedAt = host.now();
    const verdict = await poll(ACQUIRE).catch((error) => {
      for (const node of nodes) node.run(RELEASE, key, args).catch(ignore);
      throw error;
    });
    if (verdict !== 'yes') return poll(RELEASE).then(() => undefined);
    return {
      ttl,
      confirmedAt,
      async renew() {
        const renewed = await poll(RENEW);
        if (renewed === 'split') throw new Error('too few of the nodes that hold it answered');
        return renewed === 'yes';
      },
      release: async () => (await poll(RELEASE)) !== 'no',
    };
  }

  /** Settles as soon as the outcome is known. Rejects unless a majority answers. */
  private count(votes: Promise<boolean>[]): Promise<Verdict> {
    const { quorum, nodes } = this;
    let silence: Silence;
    let over = false;
    return new Promise<Verdict>((resolve, reject) => {
      let yes = 0;
      let no = 0;
      const errors: unknown[] = [];
      const noQuorum = (): void =>
        reject(new AggregateError(errors, `fewer than ${quorum} of the ${nodes.length} nodes answered`));
      const decide = (): void => {
        if (over) return;
        if (yes >= quorum) resolve('yes');
        else if (no > nodes.length - quorum) resolve('no');
        else if (votes.length - errors.length < quorum) noQuorum();
        else if (yes + no + errors.length === votes.length) resolve('split');
        else if (yes + no >= quorum) {
          silence.cancel();
          silence = new Silence(TIE_BREAK, () => resolve('split'));
        }
      };
      silence = new Silence(this.ttl, noQuorum);
      for (const vote of votes) {
        vote.then(
          (granted) => (granted ? yes++ : no++, decide()),
          (error) => (errors.push(error), decide()),
        );
      }
      decide();
    }).finally(() => {
      over = true;
      silence.cancel();
    });
  }
}
