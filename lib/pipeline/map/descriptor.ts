import type { AttributeType } from '../../config/table-settings.ts';
import type { KeySchema } from '../../config/targets.ts';
import type { Template } from '../../config/template.ts';

/** An attribute that is made from others. */
export interface Computed {
  readonly name: string;
  readonly type: AttributeType;
  readonly template: Template;
}

/** All that an applier needs of one table's mapping. It is frozen in the plan, and names target attributes. */
export interface TableDescriptor {
  readonly source: string;
  readonly target: string;
  /** Which of the configuration's entries for this source and target it came from. */
  readonly entry: number;
  readonly keySchema: KeySchema;
  /** The attribute of each source column that is kept, of those seen so far. */
  readonly attributes: Readonly<Record<string, string>>;
  /** For a keyless table, every attribute but the LOBs. */
  readonly rowKey: readonly string[];
  readonly isKeyless: boolean;
  readonly computed: readonly Computed[];
}
