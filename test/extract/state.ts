const known = { tables: [], formerTables: [], sequences: [], waiting: [], sources: '' };

/** The state of an extract that has done nothing yet. */
export const EXTRACT = { slot: 'trailrunner', csn: '0', base: '0', walBytes: 2048, measuredMs: 0, known };
