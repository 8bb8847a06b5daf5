import { onAbort } from './abort.js';
import { Alarm } from './alarm.js';
import type { Gate } from './gate.js';
import { NOWHERE, PARKED, SIGNAL, TICKET } from './line.js';
import type { Wait } from './notices.js';
import type { Request } from './request.js';
import { soon } from './thread.js';
import { startTicking, stopTicking } from './ticker.js';
import { recordWait, Waiter } from './waiter.js';

interface Task<R> {
  readonly request: Request;
  resolve(result: R): void;
  reject(reason: unknown): void;
  /** Drawn on arrival if the gate is ordered, though the task has no place until it is first. */
  readonly ticket: number | undefined;
  previous: Task<R> | undefined;
  next: Task<R> | undefined;
  alarm: Alarm | undefined;
  unwatch: (() => void) | undefined;
}

/** The async driver. This thread's tasks wait here in order, and only the first has a place in the shared line. */
export class TaskQueue<R> {
  private first: Task<R> | undefined = undefined;
  private last: Task<R> | undefined = undefined;
  /** The tasks that keep holds while they wait, and so can be part of a deadlock. */
  private pinning: Set<Task<R>> | undefined = undefined;
  /** Stands for the `waitAsync` that is pending on the present place. */
  private listening: object | undefined = undefined;
  private poked = false;
  /** It is in `thread.queues`. */
  listed = false;
  readonly gate: Gate<R>;

  constructor(private readonly waiter: Waiter<R>) {
    this.gate = waiter.gate;
  }

  get isEmpty(): boolean {
    return this.first === undefined;
  }

  push(request: Request): Promise<R> {
    return new Promise((resolve, reject) => {
      const { gate, last } = this;
      const { tally } = gate;
      request.begin();
      if (tally) tally.contended++;
      const ticket = last && gate.ordered ? gate.line.nextTicket() : undefined;
      const task: Task<R> = {
        request,
        resolve,
        reject,
        ticket,
        previous: last,
        next: undefined,
        alarm: undefined,
        unwatch: undefined,
      };
      this.last = task;
      if (request.pinned.length > 0) (this.pinning ??= new Set()).add(task);
      if (request.timeout < Infinity || request.signal) this.arm(task);
      if (last) {
        last.next = task;
      } else {
        this.first = task;
        gate.tasks = this;
        startTicking(this);
        if (!gate.isLocal) this.poll();
      }
    });
  }

  private arm(task: Task<R>): void {
    const { signal, deadline, since } = task.request;
    if (signal) task.unwatch = onAbort(signal, (reason) => this.cancel(task, reason));
    if (deadline < Infinity) task.alarm = new Alarm(deadline, () => this.timeOut(task), since);
  }

  private timeOut(task: Task<R>): void {
    const { gate } = this;
    if (task === this.first) {
      gate.reap();
      this.poll();
      if (task !== this.first) return;
    }
    if (gate.tally) gate.tally.timeouts++;
    this.cancel(task, gate.timeoutError(task.request));
  }

  private cancel(task: Task<R>, reason: unknown): void {
    const wasFirst = task === this.first;
    try {
      this.settle(task, wasFirst ? this.gate.cancel(this.waiter.place) : undefined, reason);
    } catch (error) {
      this.settle(task, undefined, error);
    }
    if (wasFirst) this.poke();
  }

  private settle(task: Task<R>, result: R | undefined, reason?: unknown): void {
    const { previous, next } = task;
    if (previous) previous.next = next;
    else this.first = next;
    if (next) next.previous = previous;
    else this.last = previous;
    this.pinning?.delete(task);
    task.alarm?.cancel();
    task.unwatch?.();
    if (!previous && this.waiter.place !== NOWHERE) this.vacate(result !== undefined);
    recordWait(this.gate, task.request);
    if (!this.first) {
      this.gate.tasks = undefined;
      this.gate.tally?.flush();
      stopTicking();
    }
    if (result === undefined) task.reject(reason);
    else task.resolve(result);
  }

  /** The first task has gone. In an ordered line the next one takes its place over, so that nobody slips between. */
  private vacate(granted: boolean): void {
    const { gate, waiter } = this;
    const ticket = this.first?.ticket;
    if (ticket !== undefined) {
      gate.line.set(waiter.place, TICKET, ticket);
      gate.passOn(granted);
      return;
    }
    // A `waitAsync` left pending would swallow the wake-up of the next user of the place.
    if (this.listening) Atomics.notify(gate.line.places, waiter.place + SIGNAL);
    this.listening = undefined;
    waiter.leave(granted);
  }

  /** Serves as many tasks as can be served now. Safe to call at any time. */
  poll(): void {
    const { gate, waiter } = this;
    for (let task; (task = this.first);) {
      const { request } = task;
      try {
        let result = waiter.place === NOWHERE ? gate.take(request, NOWHERE) : undefined;
        if (result === undefined && waiter.place === NOWHERE && gate.isLocal) return;
        result ??= waiter.attempt(request, task.ticket);
        if (result !== undefined) this.settle(task, result);
        else if (waiter.prepareToPark() && this.listen()) return;
      } catch (error) {
        this.settle(task, undefined, error);
      }
    }
  }

  /** False if the wake-up has come already. Without `waitAsync`, the ticks do the polling. */
  private listen(): boolean {
    if (this.listening || !Atomics.waitAsync) return true;
    const wait = Atomics.waitAsync(this.gate.line.places, this.waiter.place + SIGNAL, PARKED);
    if (!wait.async) return false;
    this.listening = wait;
    void wait.value.then(() => {
      if (this.listening !== wait) return;
      this.listening = undefined;
      this.poll();
    });
    return true;
  }

  /** Polls once the running code has yielded, so that no task is granted a lock while it cannot run. */
  poke(): void {
    if (this.poked) return;
    this.poked = true;
    soon(this.onPoke);
  }

  private readonly onPoke = (): void => {
    this.poked = false;
    this.poll();
  };

  nudge(): void {
    if (this.waiter.place !== NOWHERE) this.gate.line.wake(this.waiter.place);
  }

  /** The first `limit` waits, and all that can be part of a deadlock. */
  waits(limit: number): Wait[] {
    const tasks = new Set<Task<R>>();
    for (let task = this.first; task && tasks.size < limit; task = task.next) tasks.add(task);
    this.pinning?.forEach((task) => tasks.add(task));
    return Array.from(tasks, (task) => ({
      gate: this.gate,
      request: task.request,
      place: task === this.first ? this.waiter.place : NOWHERE,
      fail: (error) => this.cancel(task, error),
    }));
  }
}

/** Waits behind this thread's other tasks. */
export function enqueue<R>(gate: Gate<R>, request: Request): Promise<R> {
  return (gate.queue ??= new TaskQueue(new Waiter(gate))).push(request);
}
