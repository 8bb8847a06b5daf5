import { type Attempt, type Claim, type Grant, ignore, totalConflict } from '../engine.js';
import { RENEW_AFTER } from '../tenure.js';
import { onSilence } from '../time.js';
import type { Connection } from './client.js';
import type { Inbox } from './inbox.js';
import { Outcome, type Reply, Step, parseReply, runScript } from './script.js';

/** Keeps one call of the script to a few milliseconds of the server's time. */
const MAX_STEPS = 500;

/** What the lines of one provider share. */
export interface Exchange {
  readonly connection: Connection;
  readonly inbox: Inbox;
  readonly ttl: number;
  /** The line of each token that waits. */
  readonly waiting: Map<string, Line>;
}

interface Waiter {
  readonly claim: Claim;
  readonly attempt: Attempt;
  readonly resolve: (grant: Grant | undefined) => void;
  readonly reject: (error: unknown) => void;
  /** A local time before its grant. */
  notBefore: number;
}

interface Request {
  readonly step: Step;
  readonly token: string;
  /** Absent for a wait or a try, which settles its waiter instead. */
  readonly resolve?: (done: boolean) => void;
  readonly reject?: (error: unknown) => void;
}

/**
 * One provider's traffic for one lock. The steps of one tick travel in one call, so a release and the next request
 * cost one round trip. One call is under way at a time, so no retry or redirect can reorder them.
 */
export class Line {
  private readonly waiters = new Map<string, Waiter>();
  private outbox: Request[] = [];
  private busy = false;
  private holds = 0;
  private heartbeat: ReturnType<typeof setTimeout> | undefined;
  private heartbeatAt = Infinity;
  /** Added to a time on the server's clock, gives a local time that is no later. */
  private clockOffset = -Infinity;

  constructor(
    private readonly exchange: Exchange,
    private readonly keys: string[],
    private readonly total: string,
    private readonly onIdle: () => void,
  ) {}

  acquire(claim: Claim, token: string, attempt: Attempt): Promise<Grant | undefined> {
    return new Promise((resolve, reject) => {
      this.waiters.set(token, { claim, attempt, resolve, reject, notBefore: performance.now() });
      this.exchange.waiting.set(token, this);
      this.post({ step: attempt.stopped ? Step.try : Step.wait, token });
    });
  }

  /** Keeps the waiters' places alive, and finds a grant whose message was lost or a holder that has expired. */
  poll(): void {
    for (const [token, { attempt }] of this.waiters) if (!attempt.stopped) this.post({ step: Step.wait, token });
  }

  /** Takes a published grant. An old one may have expired and been made again with another fence, so ask. */
  notify(token: string, fence: number, micros: number): void {
    const waiter = this.waiters.get(token);
    if (!waiter) return;
    const now = performance.now();
    const grantedAt = Math.max(waiter.notBefore, Math.min(now, micros / 1000 + this.clockOffset));
    if (now - grantedAt > this.exchange.ttl * RENEW_AFTER) return this.post({ step: Step.wait, token });
    this.grant(token, fence, grantedAt);
    this.tidy();
  }

  private send(step: Step, token: string): Promise<boolean> {
    return new Promise((resolve, reject) => this.post({ step, token, resolve, reject }));
  }

  private post(request: Request): void {
    this.outbox.push(request);
    if (this.busy) return;
    this.busy = true;
    process.nextTick(() => this.flush());
  }

  private flush(): void {
    const batch = this.outbox.splice(0, MAX_STEPS).filter(({ resolve, token }) => resolve || this.waiters.has(token));
    if (batch.length === 0) return this.next();
    const args = [this.total, ''];
    for (const { step, token } of batch) {
      args[1] += step;
      args.push(token);
    }
    const sentAt = performance.now();
    let over = false;
    const finish = (handle: () => void): void => {
      if (over) return;
      over = true;
      cancel();
      handle();
      this.next();
    };
    const onError = (error: unknown): void => finish(() => this.fail(batch, error));
    runScript(this.exchange.connection, this.keys, args).then(
      (reply) => finish(() => this.receive(batch, parseReply(reply, args), sentAt)),
      onError,
    );
    const cancel = onSilence(this.exchange.ttl, onError);
  }

  private next(): void {
    this.busy = this.outbox.length > 0;
    if (this.busy) process.nextTick(() => this.flush());
    else this.tidy();
  }

  private receive(batch: Request[], { micros, expiresIn, outcomes, grants }: Reply, sentAt: number): void {
    if (micros > 0) this.clockOffset = sentAt - micros / 1000;
    for (const [token, fence] of grants) this.grant(token, fence, sentAt);
    batch.forEach(({ step, token, resolve }, i) => {
      if (resolve) return resolve(outcomes[i] === Outcome.yes);
      const waiter = this.waiters.get(token);
      if (!waiter) return;
      if (outcomes[i] === Outcome.otherTotal) this.remove(token)?.reject(totalConflict(waiter.claim));
      else if (step === Step.try) this.remove(token)?.resolve(undefined);
      else if (waiter.attempt.stopped) this.withdraw(token);
      else {
        waiter.notBefore = sentAt;
        waiter.attempt.onStop ??= () => this.withdraw(token);
      }
    });
    if (this.waiters.size === 0) return;
    const { ttl } = this.exchange;
    this.beatWithin(Math.min(ttl * RENEW_AFTER, expiresIn > 0 ? expiresIn + 1 : ttl));
  }

  /** The server may have queued or granted any waiter, so each is also released. */
  private fail(batch: Request[], error: unknown): void {
    for (const { reject } of batch) reject?.(error);
    for (const token of this.waiters.keys()) {
      this.remove(token)?.reject(error);
      this.post({ step: Step.release, token, resolve: ignore });
    }
  }

  private withdraw(token: string): void {
    const waiter = this.remove(token);
    if (waiter) this.send(Step.release, token).then(() => waiter.resolve(undefined), waiter.reject);
  }

  private grant(token: string, fence: number, confirmedAt: number): void {
    const waiter = this.remove(token);
    if (!waiter) return;
    this.holds++;
    waiter.resolve({
      fence: BigInt(fence),
      ttl: this.exchange.ttl,
      confirmedAt,
      renew: () => this.send(Step.renew, token),
      release: () => (this.holds--, this.send(Step.release, token)),
    });
  }

  private remove(token: string): Waiter | undefined {
    const waiter = this.waiters.get(token);
    if (waiter) waiter.attempt.onStop = undefined;
    this.waiters.delete(token);
    this.exchange.waiting.delete(token);
    return waiter;
  }

  private beatWithin(ms: number): void {
    const time = performance.now() + ms;
    if (time >= this.heartbeatAt) return;
    clearTimeout(this.heartbeat);
    this.heartbeatAt = time;
    this.heartbeat = setTimeout(() => {
      this.heartbeatAt = Infinity;
      this.poll();
    }, Math.ceil(ms));
    this.exchange.inbox.join(this);
  }

  private tidy(): void {
    if (this.waiters.size > 0) return;
    clearTimeout(this.heartbeat);
    this.heartbeatAt = Infinity;
    this.exchange.inbox.leave(this);
    if (!this.busy && this.holds === 0) this.onIdle();
  }
}
