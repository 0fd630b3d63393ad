/** A seed's failure. The message is the same for failures of one kind, and the details tell them apart. */
export class Failure extends Error {
  readonly details: string[];

  constructor(message: string, ...details: string[]) {
    super(message);
    this.details = details;
  }
}
