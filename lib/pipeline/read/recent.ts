import type { Assembler, OpenTransaction } from './assembler.ts';

/**
 * What has been held since the last event that cannot be taken back. A change is mapped only at its commit, and if that
 * fails, unreading these lets the user mend the line at fault and not only the lines after it.
 */
export class RecentHolds {
  readonly #undos: (() => void)[] = [];

  get isEmpty(): boolean {
    return this.#undos.length === 0;
  }

  begun({ open }: Assembler, xid: string): void {
    this.#undos.push(() => open.delete(xid));
  }

  held(transaction: OpenTransaction, bytes: number): void {
    this.#undos.push(() => {
      transaction.held.pop();
      transaction.changes--;
      transaction.bytes -= bytes;
      transaction.heldBytes -= bytes;
    });
  }

  keep(): void {
    this.#undos.length = 0;
  }

  undo(): void {
    for (const undo of this.#undos.splice(0).reverse()) undo();
  }
}
