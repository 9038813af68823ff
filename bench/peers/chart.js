// Bars on a scale of logarithms, from the line of the fastest peer: to its left is faster.

const COLOURS = ['#2459d9', '#9db7ee'];
const TICKS = [0.001, 0.01, 0.1, 1, 10];
const [LEFT, TOP, ROW, WIDTH] = [300, 64, 32, 820];

const xOf = (ratio) => Math.round(LEFT + 105 * Math.log10(Math.max(ratio, TICKS[0]) / TICKS[0]));
const text = (x, y, anchor, words, size = 13) =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}" font-size="${size}">${words}</text>`;
const box = (x, y, width, height, fill) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${fill}"/>`;

function rowOf({ label, ratios }, y) {
  const bars = ratios.flatMap((ratio, i) => [
    box(
      Math.min(xOf(ratio), xOf(1)),
      y + 4 + 12 * i,
      Math.abs(xOf(ratio) - xOf(1)),
      11,
      COLOURS[i],
    ),
    text(
      Math.max(xOf(ratio), xOf(1)) + 6,
      y + 13 + 12 * i,
      'start',
      `${Number(ratio.toPrecision(2))}×`,
      11,
    ),
  ]);
  return [text(LEFT - 10, y + 20, 'end', label), ...bars];
}

export function chartOf(names, rows) {
  const bottom = TOP + ROW * rows.length;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" font-family="sans-serif" fill="#171b21">`,
    box(0, 0, WIDTH, bottom + 30, 'white'),
    text(LEFT, 22, 'start', 'Time as a ratio to the fastest Node peer. Left is faster.', 15),
    ...names.flatMap((name, i) => [
      box(LEFT + 140 * i, 36, 11, 11, COLOURS[i]),
      text(LEFT + 140 * i + 16, 46, 'start', name),
    ]),
    ...TICKS.flatMap((tick) => [
      box(xOf(tick), TOP, 1, bottom - TOP, tick === 1 ? '#171b21' : '#dde1e6'),
      text(xOf(tick), bottom + 18, 'middle', `${tick}×`),
    ]),
    ...rows.flatMap((row, i) => rowOf(row, TOP + ROW * i)),
    '</svg>\n',
  ].join('\n');
}
