// Gives a trail's segments the keys of DMS's parallel loads or of TiCDC's folders. What they hold stays as it is.
import { Random } from '../kit/simulator/random.ts';

const LOAD_PARTS = [(n) => `SEGMENT${n}_`, (n) => `p${n}/`, (n) => `p/sub${n}/`];

/** It draws from a stream of its own, so that the rest of a seed is the same with it and without. */
export function withLayout(seed: number, format: string, segments) {
  const random = new Random(seed + 0x6e616d65);
  const layout = { dms: asParallelLoads, canal: inTicdcFolders }[format];
  return layout && random.chance(0.6) ? layout(random, segments) : segments;
}

/** A table's first segments become the parts of a load, numbered backwards, for as long as they only insert. */
function asParallelLoads(random: Random, segments) {
  const part = random.pick(LOAD_PARTS);
  const loadHeaders = new Map();
  return segments.map((segment, index) => {
    const folder = segment.key.replace(/[^/]*$/, '');
    const [header, ...lines] = segment.body.trimEnd().split('\n');
    const isLoad = (loadHeaders.get(folder) ?? header) === header && lines.every((line) => line.startsWith('I,'));
    loadHeaders.set(folder, isLoad && header);
    return isLoad ? { ...segment, key: `${folder}${part(segments.length - index)}LOAD00000001.csv` } : segment;
  });
}

/** The records name their own tables and hold the DDL, so one table's folders can carry them all. */
function inTicdcFolders(random: Random, segments) {
  const isDated = random.chance(0.7);
  let [version, year, counter] = [449500000000000000n, 2024, 0];
  return segments.map((segment) => {
    const [isNewVersion, isNewYear] = [random.chance(0.3), isDated && random.chance(0.3)];
    version += BigInt(isNewVersion);
    year += Number(isNewYear);
    counter = isNewVersion || isNewYear ? 1 : counter + 1;
    const name = `CDC${String(counter).padStart(20, '0')}.json`;
    return { ...segment, key: `s/t/${version}/${isDated ? `${year}-01-01/` : ''}${name}` };
  });
}
