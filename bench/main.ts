// npm run bench [-- --write] [-- SECTION...]. With --write, the figures replace those in the docs.

import { parseArgs } from 'node:util';
import { MEASURED } from './measured-sections.ts';
import { MODELLED } from './modelled-sections.ts';
import { writeSection } from './page.ts';

const SECTIONS = { ...MEASURED, ...MODELLED };
const { values, positionals } = parseArgs({ options: { write: { type: 'boolean' } }, allowPositionals: true });

for (const name of positionals.length > 0 ? positionals : Object.keys(SECTIONS)) {
  const figures = await SECTIONS[name]?.(values.write === true);
  if (figures === undefined) throw new Error(`the sections are ${Object.keys(SECTIONS).join(', ')}`);
  console.log(`\n${name}\n${figures}`);
  if (values.write) writeSection(name, figures);
}
