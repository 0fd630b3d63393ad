// Debezium's topics as a Kafka sink writes them.
import { jsonLines } from '../kit/records.ts';
import { Site } from '../kit/site.ts';
import { TOPIC } from './model.ts';

const START_MS = Date.UTC(2024, 4, 1);

/** Transaction n commits n seconds after the start. */
export const timeOf = (xid: number) => START_MS + xid * 1000;

export class TopicSite extends Site {
  readonly #files = new Map<string, number>();

  constructor(debezium: object = { transactions: TOPIC }, top: object = {}) {
    super();
    this.set(debezium, top);
  }

  set(debezium: object, top: object = {}) {
    const tables = ['a', 'b'].map((name) => ({ source: `s.${name}`, target: name, key: ['id'] }));
    this.configure({ tables, trails: [{ prefix: 'topics/', debezium }], ...top });
  }

  /** Adds a segment to a topic, which may end in `+PARTITION`. */
  send(where: string, ...records) {
    const [topic, partition = '0'] = where.split('+');
    const offset = (this.#files.get(where) ?? 0) + 100;
    this.#files.set(where, offset);
    const key = `topics/${topic}/partition=${partition}/${topic}+${partition}+${String(offset).padStart(10, '0')}.json`;
    this.write(`trail/${key}`, jsonLines(records));
    return key;
  }
}

/** A row's change from PostgreSQL, as the event with this order in its transaction, and among its table's there. */
export function row(xid: number, order: number | number[], table: string, op: string, image: object, source = {}) {
  const [total, own = total] = [order].flat();
  const lsn = xid * 100 + total;
  return {
    ...{ op, before: op === 'd' ? image : null, after: op === 'd' ? null : image },
    source: { connector: 'postgresql', db: 'shop', schema: 's', table, ts_ms: timeOf(xid), lsn, ...source },
    transaction: op === 'r' ? null : { id: `${xid}:${lsn}`, total_order: total, data_collection_order: own },
  };
}

export function end(xid: number, counts: Record<string, number>) {
  const tables = Object.entries(counts).map(([name, count]) => ({ data_collection: `s.${name}`, event_count: count }));
  const all = Object.values(counts).reduce((a, b) => a + b, 0);
  return [
    { status: 'BEGIN', id: `${xid}:${xid * 100}`, ts_ms: timeOf(xid) },
    { status: 'END', id: `${xid}:${xid * 100 + 99}`, ts_ms: timeOf(xid), event_count: all, data_collections: tables },
  ];
}
