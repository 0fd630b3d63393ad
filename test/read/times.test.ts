import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseMoment, parseTimeMs } from '../../lib/base/values/time.ts';

const oneOf = (...choices: string[]) => fc.constantFrom(...choices);
const time = fc
  .tuple(
    oneOf('2024-02-29', '2023-02-29', '2024-13-01', '0001-01-01', '2024/03/01'),
    oneOf('T', ' ', '_'),
    oneOf('00:00', '23:59', '24:00', '10:60'),
    oneOf('', ':00', ':59', ':60', ':61'),
    oneOf('', '.5', '.123456789', '.'),
    oneOf('', 'Z', '+02:00', ' PM'),
  )
  .map((parts) => parts.join(''));

test("a record's time is the moment that its text spells, whatever was read before it", () => {
  fc.assert(
    fc.property(fc.array(time, { minLength: 20 }), (texts) => {
      for (const text of texts) {
        const moment = parseMoment(text);
        expect(parseTimeMs(text)).toBe(moment && moment.seconds * 1000 + Number(`${moment.fraction}000`.slice(0, 3)));
      }
    }),
  );
});
