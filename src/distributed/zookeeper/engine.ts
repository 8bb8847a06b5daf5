import { host } from '#host';
import { randomUUID } from 'node:crypto';
import { type Attempt, type Claim, type Engine, type Grant, ignore } from '../engine.js';
import { LocalEngine } from '../local.js';
import { blockerOf, isNewest, segmentOf, stemOf } from './nodes.js';
import type { Session } from './session.js';

/** How many of a provider's waiters have a node under one lock. Each lists all the others, so the rest wait here. */
const MAX_WAITING_NODES = 64;

/** Each contender makes an ephemeral sequential node, and watches only the nearest one that keeps it out. */
export class ZooKeeperEngine implements Engine {
  private readonly lobby = new LocalEngine();

  constructor(
    private readonly session: Session,
    private readonly root: string,
  ) {}

  async acquire(claim: Claim, attempt: Attempt): Promise<Grant | undefined> {
    if (attempt.stopped) return this.contend(claim, attempt);
    const turn = await this.lobby.acquire({ name: claim.name, permits: 1, total: MAX_WAITING_NODES }, attempt);
    return turn && this.contend(claim, attempt).finally(turn.release);
  }

  private async contend(claim: Claim, attempt: Attempt): Promise<Grant | undefined> {
    const { session } = this;
    const parent = `${this.root}/${segmentOf(claim.name)}`;
    const stem = stemOf(claim, randomUUID());
    let node: string | undefined;
    let broken: Error | undefined;
    let wake = ignore;
    const leave = session.join((cause) => {
      broken = cause;
      wake();
      attempt.onDoubt?.(cause);
    });
    const release = (): Promise<boolean> => session.remove(parent, stem, node).finally(leave);
    try {
      node = await session.create(parent, stem);
      const path = `${parent}/${node}`;
      let confirmedAt = host.now();
      const first = await session.list(parent);
      // Sequence numbers restart with the parent, but transaction ids never do. Any id from this node's creation to
      // the next one's will do, and the listing mostly has one.
      const zxid = isNewest(node, first.children) ? first.zxid : (await session.stat(path))?.czxid;
      for (let { children } = first; ; { children } = await session.list(parent)) {
        if (broken) throw broken;
        if (!zxid || !children.includes(node)) throw new Error('its node was deleted while it waited');
        const blocker = blockerOf(node, children, claim);
        if (!blocker) {
          const renew = (): Promise<boolean> => session.stat(path).then(Boolean);
          return { fence: BigInt(zxid), ttl: session.timeout, confirmedAt, renew, release };
        }
        if (!attempt.stopped) await session.changed(`${parent}/${blocker}`, (end) => (attempt.onStop = wake = end));
        if (broken) throw broken;
        if (attempt.stopped) break;
        confirmedAt = host.now();
      }
    } catch (error) {
      void release();
      throw error;
    }
    await release();
    return undefined;
  }
}
