import type { Items } from '../base/ports.ts';
import type { Row } from '../base/values/value.ts';

/** All the links table's items with this `id`, in pages of at most `limit`. */
export async function* allMembers(items: Items, id: string, limit: number): AsyncGenerator<Row[]> {
  let after: string | undefined;
  do {
    const page = await items.members(id, limit, after);
    yield page.items;
    after = page.next && String(page.next.member);
  } while (after !== undefined);
}
