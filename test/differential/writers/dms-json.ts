import { isKey } from '../columns.ts';
import { asStored, imageOf, isoTime, keyNames, linesOf, SCHEMA } from './images.ts';

const withoutNulls = (image) => Object.fromEntries(Object.entries(image).filter(([, value]) => value !== null));
const definitionOf = (columns) => ({
  'table-def': { columns: Object.fromEntries(columns.map(({ name }) => [name, {}])), 'primary-key': keyNames(columns) },
});

/** It leaves NULL out, so an old NULL reads as not logged. The before images therefore hold only keys. */
export function dmsJson(random, traits) {
  traits.forbid('keyShifts', 'partitions', 'rollbacks', 'keyless');
  const [hasPrefix, showsNulls] = [random.chance(0.5), random.chance(0.3)];
  const metadataOf = (type, operation, table, transaction) => ({
    ...{ timestamp: isoTime(transaction), 'record-type': type, operation },
    ...{ 'schema-name': SCHEMA, 'table-name': table.name },
  });
  const recordOf = (transaction, { op, table, columns, before, after }) => {
    if (op === 'truncate') return { metadata: metadataOf('control', 'truncate-table', table, transaction) };
    const old = imageOf(columns.filter(isKey), before);
    const row = after ? imageOf(columns, after) : { ...imageOf(columns, {}, () => null), ...old };
    const prefixed = op === 'update' && hasPrefix ? Object.entries(old).map(([name, one]) => [`BI_${name}`, one]) : [];
    return {
      data: { ...(showsNulls ? row : withoutNulls(row)), ...Object.fromEntries(prefixed) },
      ...(op === 'update' && !hasPrefix && { 'before-image': old }),
      metadata: metadataOf('data', op, table, transaction),
    };
  };
  const creationOf = (transaction, table) => ({
    control: definitionOf(table.firstColumns),
    metadata: metadataOf('control', 'create-table', table, transaction),
  });
  return {
    dialect: 'any',
    images: 'keyOnlyImages',
    mayRepeat: true,
    namesKeys: true,
    trailSettings: hasPrefix ? { dms: { beforePrefix: 'BI_' } } : {},
    spell: asStored,
    write: ({ transactions, tables }) =>
      linesOf(transactions, (one) => [
        ...(one === transactions[0] ? tables.map((table) => creationOf(one, table)) : []),
        ...one.changes.map((change) => recordOf(one, change)),
      ]),
  };
}
