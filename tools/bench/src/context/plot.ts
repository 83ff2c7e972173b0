import type { Costs } from './bill.js';

const WAYS: [way: string, label: string, colour: string][] = [
  ['everything', 'Load everything', '#8a8f98'],
  ['list', 'List', '#b8860b'],
  ['capped_list', 'Capped list', '#a35bb5'],
  ['search', 'Search tool', '#2f9e77'],
  ['hermes', 'Hermes Skill Runtime', '#1f6feb'],
];
const [WIDTH, HEIGHT, TOP, LEFT, GAP] = [250, 210, 40, 52, 62];

interface Panel {
  title: string;
  value(costs: Costs): number;
  ticks: [value: number, label: string][];
  /** Where a value lies on the axis, from 0 to 1. */
  scale(value: number): number;
}

const powers = (from: number, labels: string[]): Pick<Panel, 'ticks' | 'scale'> => ({
  ticks: labels.map((label, i) => [10 ** (from + i), label]),
  scale: (value) => (Math.log10(value) - from) / (labels.length - 1),
});

const PANELS: Panel[] = [
  {
    title: 'Tokens in a turn',
    value: (costs) => costs.turn_tokens,
    ...powers(2, ['100', '1k', '10k', '100k', '1M']),
  },
  {
    title: 'Bill of ten turns, with caching',
    value: (costs) => costs.bill,
    ...powers(3, ['1k', '10k', '100k', '1M', '10M']),
  },
  {
    title: 'Right skill offered',
    value: (costs) => costs.offered,
    ticks: [0, 25, 50, 75, 100].map((percent) => [percent / 100, `${percent}%`]),
    scale: (value) => value,
  },
];

/** The README's figure: each measure against the catalog's size, as SVG. */
export function plot(bySize: Map<number, Record<string, Costs>>): string {
  const sizes = [...bySize.keys()];
  const [least, most] = [Math.log(Math.min(...sizes)), Math.log(Math.max(...sizes))];
  const label = (x: number, y: number, anchor: string, text: string, more = ''): string =>
    `<text x="${x}" y="${y}" text-anchor="${anchor}" ${more}>${text}</text>`;

  const panels = PANELS.flatMap((panel, n) => {
    const left = LEFT + n * (WIDTH + GAP);
    const x = (size: number): number =>
      Math.round(left + (WIDTH * (Math.log(size) - least)) / (most - least));
    const y = (value: number): number => Math.round(TOP + HEIGHT * (1 - panel.scale(value)));
    const line = ([way, , colour]: (typeof WAYS)[number]): string => {
      const points = [...bySize].map(([size, ways]) => `${x(size)},${y(panel.value(ways[way] as Costs))}`);
      return `<polyline points="${points.join(' ')}" fill="none" stroke="${colour}" stroke-width="${way === 'hermes' ? 3 : 1.5}"/>`;
    };
    return [
      label(left, TOP - 16, 'start', panel.title, 'font-weight="600" font-size="13"'),
      ...panel.ticks.map(
        ([value, text]) =>
          `<path d="M${left} ${y(value)}h${WIDTH}" stroke="#e3e6ea"/>${label(left - 6, y(value) + 4, 'end', text)}`,
      ),
      ...sizes.map((size) => label(x(size), TOP + HEIGHT + 18, 'middle', size.toLocaleString('en-US'))),
      label(left + WIDTH / 2, TOP + HEIGHT + 36, 'middle', 'skills in the catalog'),
      ...WAYS.map(line),
    ];
  });
  const legend = WAYS.map(([, name, colour], i) => {
    const x = LEFT + i * 165;
    return `<path d="M${x} 312h20" stroke="${colour}" stroke-width="3"/>${label(x + 26, 316, 'start', name)}`;
  });
  const head =
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 956 334" font-family="sans-serif" font-size="12" fill="#24292f">';
  return `${[head, '<rect width="956" height="334" fill="#fff"/>', ...panels, ...legend, '</svg>'].join('\n')}\n`;
}
