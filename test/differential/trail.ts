// Sets a capture tool on a model source, and cuts what it writes into segments.
import type { Random } from '../kit/simulator/random.ts';
import { Source } from './source.ts';
import type { Traits } from './traits.ts';
import { canal } from './writers/canal.ts';
import { debeziumMysql, debeziumPostgres } from './writers/debezium.ts';
import { dms } from './writers/dms.ts';
import { dmsJson } from './writers/dms-json.ts';
import { flattened } from './writers/flattened.ts';
import { goldengate } from './writers/goldengate.ts';
import { goldengateRows } from './writers/goldengate-rows.ts';
import { maxwell } from './writers/maxwell.ts';
import { native } from './writers/native.ts';
import { mysqlTopics, postgresTopics } from './writers/topics.ts';
import { wal2json1, wal2json2 } from './writers/wal2json.ts';

/** Each of these forbids the traits that its tool cannot express, and returns a writer that says what it logs. */
const TOOLS = { native, wal2json1, wal2json2, debeziumPostgres, debeziumMysql, goldengate, maxwell, canal, dms };

/** No seed draws these. They are asked for by name. */
const NAMED_TOOLS = { dmsJson, flattened, goldengateRows, postgresTopics, mysqlTopics };

export function drawTrail(random: Random, traits: Traits) {
  const writer = (TOOLS[traits.format] ?? NAMED_TOOLS[traits.format])(random, traits);
  if (!traits.has(writer.ddl)) traits.forbid('ddl');
  const source = new Source(random, traits, {
    dialect: writer.dialect,
    hidesDdl: writer.ddl === 'silentDdl',
    hasKeylessLob: writer.namesLobs || traits.has('lobs'),
    variesKeylessLob: !writer.omitsOldLobs || (traits.has('keyless') && traits.uses('lookalikes')),
    retiresKeys: traits.has('ignoreTruncate'),
  });
  if (traits.met.has('ddl')) traits.uses(writer.ddl);
  const share = traits.uses('cuts') ? random.pick([0.05, 0.12, 0.3]) : 0;
  return { writer, source, segments: cut(random, writer.write(source), share) };
}

function cut(random: Random, lines, share: number) {
  const pieces = [];
  const open = new Map();
  for (const line of lines) {
    const { folder = '', header } = line;
    if (!open.has(folder) || open.get(folder).header !== header || random.chance(share)) {
      open.set(folder, { folder, header, lines: [] });
      pieces.push(open.get(folder));
    }
    open.get(folder).lines.push(line);
  }
  const numbersIn = (some) => some.flatMap((piece) => piece.lines.map(({ transaction }) => transaction));
  return pieces.map((piece, index) => {
    const { folder, header } = piece;
    const counter = String(index + 1).padStart(9, '0');
    const [earlier, later] = [new Set(numbersIn(pieces.slice(0, index))), numbersIn(pieces.slice(index))];
    const { topic } = piece.lines[0];
    const name = topic ? `${topic}+0+${counter}.json` : header ? `20240101-${counter}.csv` : `aa${counter}.jsonl`;
    return {
      key: folder + name,
      body: [...(header ? [header] : []), ...piece.lines.map(({ text }) => text), ''].join('\n'),
      lines: piece.lines,
      lastTransaction: Math.max(...numbersIn(pieces.slice(0, index + 1))),
      startsInTransaction: later.some((number) => earlier.has(number)),
    };
  });
}
