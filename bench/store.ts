// The store of docs/modelling.md, at a size that keeps 16 threads busy.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { Random } from '../test/kit/simulator/random.ts';

const [CUSTOMERS, PRODUCTS, LINES] = [20_000, 2000, 3];

export const STORE_TABLES: object[] = parse(readFileSync('examples/shop/trailrunner.yaml', 'utf8')).tables;

export interface StoreTrail {
  /** The customers and the products. */
  readonly load: string[];
  readonly lines: string[];
  readonly changes: number;
}

/** Each transaction is an order of three lines, by any customer. Now and then one is paid, or a customer is renamed. */
export function storeTrail(orders: number): StoreTrail {
  const random = new Random(1);
  const record = (op: string, table: string, after: object, more = {}): string =>
    JSON.stringify({ op, table: `shop.${table}`, after, ...more });
  const load = [
    ...Array.from({ length: CUSTOMERS }, (_, id) =>
      record('insert', 'customers', { id, name: `Customer ${id}`, email: `${id}@example.com` }),
    ),
    ...Array.from({ length: PRODUCTS }, (_, id) =>
      record('insert', 'products', { sku: `SKU-${id}`, title: `Product ${id}`, price: 9.5 }),
    ),
  ];
  const lines: string[] = [];
  for (let id = 0; id < orders; id++) {
    const [xid, customer_id] = [`x${id}`, random.between(0, CUSTOMERS - 1)];
    lines.push(record('insert', 'orders', { id, customer_id, status: 'new', total: random.between(10, 500) }, { xid }));
    for (let no = 1; no <= LINES; no++)
      lines.push(
        record(
          'insert',
          'lines',
          { order_id: id, no, sku: `SKU-${random.between(0, PRODUCTS - 1)}`, qty: no },
          { xid },
        ),
      );
    lines.push(JSON.stringify({ op: 'commit', xid, csn: id + 1 }));
    if (id % 4 === 0) lines.push(record('update', 'orders', { status: 'paid' }, { before: { id, customer_id } }));
    if (id % 50 === 0)
      lines.push(record('update', 'customers', { name: `Renamed ${id}` }, { before: { id: customer_id } }));
  }
  return { load, lines, changes: lines.length - orders };
}
