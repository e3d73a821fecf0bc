import { isStatementError, readOne, type Session } from "../../platform/connections/session.ts";
import { identifier, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import type { OptionalReading, Unread } from "../model.ts";

const INSUFFICIENT_PRIVILEGE = "42501";

/** An SQL expression for each field, and the reading that is missing if the server refuses it. */
export type OptionalColumns<Row, Name> = { [Field in keyof Row]: [Name, Sql] };

/** Runs the statements that a server may refuse, and keeps the reason for each one that it did. */
export class OptionalReadings<Name extends string = OptionalReading> {
  readonly #reasons = new Map<Name, string>();

  get unread(): (Omit<Unread, "reading"> & { reading: Name })[] {
    return [...this.#reasons].map(([reading, reason]) => ({ reading, reason }));
  }

  reasonFor(reading: Name): string | null {
    return this.#reasons.get(reading) ?? null;
  }

  /** For a reading that the server hides without an error. The first reason is kept. */
  miss(reading: Name, reason: string): void {
    if (!this.#reasons.has(reading)) this.#reasons.set(reading, reason);
  }

  /** Null if the server refuses. A lost connection is still thrown. */
  async attempt<Result>(reading: Name, read: () => Promise<Result>): Promise<Result | null> {
    try {
      return await read();
    } catch (error) {
      if (!isStatementError(error)) throw error;
      const fix = error.code === INSUFFICIENT_PRIVILEGE ? " Grant it to this role." : "";
      this.miss(reading, `The server said: ${error.message.replace(/\.$/, "")} (${error.code}).${fix}`);
      return null;
    }
  }

  /** One statement for all the columns. Only if that fails is each read alone, and null if it is refused. */
  async columns<Row extends object>(
    session: Session,
    columns: OptionalColumns<Row, Name>,
  ): Promise<{ [Field in keyof Row]: Row[Field] | null }> {
    const entries = Object.entries<[Name, Sql]>(columns);
    const select = (chosen: typeof entries): Promise<Row> => {
      const list = chosen.map(([field, [, value]]) => sql`${value} AS ${identifier(field)}`.text);
      return readOne(session, sql`SELECT ${raw(list.join(", "))}`);
    };
    try {
      return await select(entries);
    } catch (error) {
      if (!isStatementError(error)) throw error;
    }
    const row = {} as Row;
    for (const entry of entries) {
      const [field, [reading]] = entry;
      Object.assign(row, (await this.attempt(reading, () => select([entry]))) ?? { [field]: null });
    }
    return row;
  }
}
