import { randomBytes } from 'node:crypto';
import type { Attempt, Claim, Engine, Grant } from '../engine.js';
import type { Connection } from './client.js';
import { Inbox } from './inbox.js';
import { type Exchange, Line } from './line.js';
import { CHANNEL, keysOf } from './script.js';

/** Locks on one Redis server or cluster. */
export class RedisEngine implements Engine, Exchange {
  readonly inbox: Inbox;
  readonly waiting = new Map<string, Line>();
  private readonly lines = new Map<string, Line>();
  private readonly id = randomBytes(15).toString('base64url');
  private serial = 0;

  constructor(
    readonly connection: Connection,
    private readonly prefix: string,
    readonly ttl: number,
  ) {
    this.inbox = new Inbox(connection, CHANNEL + this.id, (token, fence, micros) =>
      this.waiting.get(token)?.notify(token, fence, micros),
    );
  }

  acquire(claim: Claim, attempt: Attempt): Promise<Grant | undefined> {
    return this.lineOf(claim).acquire(claim, `${this.id}:${++this.serial}:${this.ttl}:${claim.permits}`, attempt);
  }

  close(): Promise<void> {
    return this.inbox.close();
  }

  private lineOf(claim: Claim): Line {
    const id = `${claim.total}:${claim.name}`;
    let line = this.lines.get(id);
    if (!line) {
      line = new Line(this, keysOf(this.prefix, claim), String(claim.total), () => this.lines.delete(id));
      this.lines.set(id, line);
    }
    return line;
  }
}
