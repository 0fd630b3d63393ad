export type Series = Record<string, readonly (readonly [threads: number, changesPerSecond: number])[]>;

const [LEFT, RIGHT, TOP, BOTTOM] = [70, 610, 50, 320];
const STYLES = [
  'stroke="#888" stroke-dasharray="4 4"',
  'stroke="#0b62a4" stroke-width="2"',
  'stroke="#d9680d" stroke-width="2"',
  'stroke="#2c8a3d" stroke-width="2"',
];

/** Throughput against threads, both on logarithmic scales. */
export function chartOf(series: Series): string {
  const x = (threads: number): string => (LEFT + (Math.log2(threads) / 6) * (RIGHT - LEFT)).toFixed(1);
  const y = (rate: number): string => (BOTTOM - (Math.log(rate / 2000) / Math.log(128)) * (BOTTOM - TOP)).toFixed(1);
  const text = (left: string | number, top: string | number, words: string | number, anchor = 'middle'): string =>
    `<text x="${left}" y="${top}" text-anchor="${anchor}" dy="4">${words}</text>`;
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 370" font-family="sans-serif" font-size="12">',
    '<rect width="640" height="370" fill="#fff"/>',
    text(340, 20, 'Changes a second against threads: modelled, on the uniform workload'),
    ...[2000, 5000, 10_000, 20_000, 50_000, 100_000, 200_000].map(
      (rate) =>
        `<path d="M${LEFT} ${y(rate)}H${RIGHT}" stroke="#e4e4e4"/>${text(LEFT - 8, y(rate), rate.toLocaleString('en'), 'end')}`,
    ),
    ...[1, 2, 4, 8, 16, 32, 64].map((threads) => text(x(threads), BOTTOM + 16, threads)),
    text(340, BOTTOM + 36, 'threads'),
    ...Object.entries(series).flatMap(([name, points], index) => [
      `<polyline fill="none" ${STYLES[index]} points="${points.map(([threads, rate]) => `${x(threads)},${y(rate)}`).join(' ')}"/>`,
      `<path d="M90 ${72 + index * 18}h24" ${STYLES[index]}/>${text(120, 72 + index * 18, name, 'start')}`,
    ]),
    '</svg>\n',
  ].join('\n');
}
