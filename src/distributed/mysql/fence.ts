// A fence is drawn with UUID_SHORT() while the lock is held. That costs no write, and reads no clock: its low 24 bits
// count up, and the rest, here called the run, are the server's id and the second of its start, plus any carry. Runs have
// no order across a restart or a failover, so one row numbers them: a fence is the run's era, followed by the count.

const TABLE = 'lockwork_fence_v1';
const COUNT_BITS = 24n;
const NO_SUCH_TABLE = 1146;

/** Runs a statement, and resolves to the `answer` of its first row. */
export type Ask = (sql: string) => Promise<string | undefined>;

export const DRAW = 'CAST(UUID_SHORT() AS CHAR)';

const CREATE = `CREATE TABLE IF NOT EXISTS ${TABLE} (id INT PRIMARY KEY, run BIGINT NOT NULL, era BIGINT NOT NULL)`;

// It draws after the row has been read, so no session can record a run that is older than the row's.
const READ = `SELECT CONCAT_WS(' ', run, era, ${DRAW}) AS answer FROM ${TABLE} WHERE id = 1`;

/** One session's view of the present era. */
export class Fences {
  private run = -1n;
  private era = 0n;

  constructor(private readonly ask: Ask) {}

  /** The fence for a drawn value, unless its run is not the known one. */
  of(drawn: bigint): bigint | undefined {
    if (drawn >> COUNT_BITS !== this.run) return undefined;
    return (this.era << COUNT_BITS) + BigInt.asUintN(Number(COUNT_BITS), drawn);
  }

  /** Learns the era, starting one if the run is new, and draws a fence. */
  async refresh(): Promise<bigint> {
    for (;;) {
      const [run, era, drawn] = (await this.read()).split(' ').map(BigInt) as [bigint, bigint, bigint];
      [this.run, this.era] = [run, era];
      const fence = this.of(drawn);
      if (fence !== undefined) return fence;
      // By the run's own second, a row that was lost or restored gets the era again that open sessions still use.
      const second = BigInt.asUintN(32, drawn >> COUNT_BITS);
      const next = `run = ${drawn >> COUNT_BITS}, era = ${era < second ? second : era + 1n}`;
      await this.ask(`UPDATE ${TABLE} SET ${next} WHERE id = 1 AND era = ${era}`);
    }
  }

  private async read(): Promise<string> {
    const row = await this.ask(READ).catch((error: { errno?: number }) => {
      if (error.errno !== NO_SUCH_TABLE) throw error;
      return this.ask(`${CREATE} ENGINE = InnoDB`);
    });
    if (row) return row;
    await this.ask(`INSERT IGNORE INTO ${TABLE} VALUES (1, -1, 0)`);
    return this.read();
  }
}
