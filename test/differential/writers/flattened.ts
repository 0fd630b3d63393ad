import { debeziumPostgres } from './debezium.ts';

/** Debezium for PostgreSQL through ExtractNewRecordState, which drops every old row of an update. */
export function flattened(random, traits) {
  traits.forbid('keyless', 'truncates', 'keyShifts');
  traits.force('noTransactions', 'keyOnlyImages');
  const writer = debeziumPostgres(random, traits);
  const [hasWrapper, prefix] = [random.chance(0.3), random.pick(['__', '__source_'])];
  const flatten = ({ op, before, after, source }) => {
    const added = ['schema', 'table', 'lsn'].map((name) => [prefix + name, source[name]]);
    const row = { ...(after ?? before), ...Object.fromEntries(added), __op: op, __source_ts_ms: source.ts_ms };
    const payload = { ...row, __deleted: String(op === 'd') };
    return hasWrapper ? { schema: { type: 'struct', fields: [] }, payload } : payload;
  };
  const lineOf = ({ transaction, text }) => ({
    transaction,
    text: text === 'null' ? text : JSON.stringify(flatten(JSON.parse(text))),
  });
  return { ...writer, write: (source) => writer.write(source).map(lineOf) };
}
