import { malformed, optionalId } from './format.ts';

/** A CSN as its source writes it. A whole number loses its leading zeros, and any other form is kept as it is. */
export function sourceCsn(json: unknown, field: string): string | undefined {
  const text = optionalId(json, field);
  if (text !== undefined && !/^[!-~]+$/.test(text)) throw malformed(`"${field}" is no CSN`);
  return text?.replace(/^0+(?=\d+$)/, '');
}
