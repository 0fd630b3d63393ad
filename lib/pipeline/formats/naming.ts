/** How one producer names its files. A name is all that is known of a segment when its trail and its order are decided. */
export interface Naming {
  /** For a file of a first load, text that orders it among the others. Those come before all changes. */
  loadRank?(name: string): string | undefined;
  /** True for changes that lie in another folder than the loads, and must still follow them. */
  followsLoads?(name: string): boolean;
  /** True if the name orders its trail by itself, so that date folders, which may not sort, are passed over. */
  isOrdered?(name: string): boolean;
  /** True if a day or a month may come before the year in its folders. */
  hasDayFirstFolders?(name: string): boolean;
  /** The start that the names of one trail share, where a folder holds several. */
  stem?(name: string): string | undefined;
  /** True for a file that lies beside the segments, and is none. */
  isSideFile?(name: string): boolean;
}

export const dmsNaming = {
  loadRank: (name: string): string | undefined => /^LOAD([\dA-F]{8})\b/i.exec(name)?.[1]?.toUpperCase(),
  followsLoads: (name: string): boolean => name.startsWith('CDC_TXN'),
  isOrdered: isDmsChanges,
  hasDayFirstFolders: isDmsChanges,
} satisfies Naming;

const CONFLUENT = /^(.+\+\d+\+)\d+(?:\.\w+)*$/;
const AIVEN = /^([A-Za-z].*[A-Za-z]-\d{1,3}-)\d+(?:\.gz|\.jsonl(?:\.gz)?)?$/;

const kafkaNaming: Naming = {
  isOrdered: (name) => CONFLUENT.test(name),
  stem: (name) => (CONFLUENT.exec(name) ?? AIVEN.exec(name))?.[1],
  isSideFile: (name) => /\+\d+\.(?:keys|headers)\.\w+(?:\.gz)?$/.test(name),
};

const NAMINGS: readonly Naming[] = [dmsNaming, kafkaNaming];

/** What the first producer that has something to say of this name says. */
export function byName<Question extends keyof Naming>(
  question: Question,
  name: string,
): ReturnType<Required<Naming>[Question]> | undefined {
  for (const naming of NAMINGS) {
    const answer = naming[question]?.(name);
    if (answer) return answer as ReturnType<Required<Naming>[Question]>;
  }
  return undefined;
}

function isDmsChanges(name: string): boolean {
  return /^(?:CDC_TXN|\d{8}-\d{9})/.test(name);
}
