import type { VNode } from 'preact';

const ring = (x: number, y: number, r: number): string =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** Strokes on a grid of 20. */
const PATHS = {
  chat: 'M5 4h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H9l-4 3v-3a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z',
  skills: 'M3.5 3.5h5v5h-5zM11.5 3.5h5v5h-5zM3.5 11.5h5v5h-5zM14 11v6M11 14h6',
  playground: 'M2.5 10H7c3 0 3-5 6-5h4M7 10c3 0 3 5 6 5h4M15 3l2 2-2 2M15 13l2 2-2 2',
  runtime: 'M2 10h3.5L8 4l4 12 2.5-6H18',
  sessions: `${ring(10, 10, 7)}M10 6v4l3 2`,
  memories: 'M5 4a1 1 0 0 1 1-1h8a1 1 0 0 1 1 1v13l-5-3.5L5 17z',
  audit: 'M10 2.5l6 2V10c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V4.5zM7.5 10l2 2 3-4',
  search: `${ring(9, 9, 5.5)}M13 13l4 4`,
  attach: 'M14 7v6a4 4 0 0 1-8 0V5.5a2.75 2.75 0 0 1 5.5 0V13a1.25 1.25 0 0 1-2.5 0V7',
  send: 'M10 16V4M5 9l5-5 5 5',
  stop: 'M6 6h8v8H6z',
  plus: 'M10 4v12M4 10h12',
  close: 'M5.5 5.5l9 9M14.5 5.5l-9 9',
  check: 'M4.5 10.5l3.5 3.5 7.5-8',
  dash: 'M6 10h8',
  warning: 'M10 3l7.5 13.5h-15zM10 8.5v3.5M10 14.2v.1',
  download: 'M10 3v10M6 9l4 4 4-4M4 17h12',
  trash: 'M3.5 6h13M8 6V3.5h4V6M5.5 6l.7 11h7.6l.7-11',
  right: 'M8 5l5 5-5 5',
  leave: 'M8 3.5H4v13h4M8.5 10H17M14 7l3 3-3 3',
  system: 'M3 4h14v9.5H3zM7 17h6M10 13.5V17',
  light: `${ring(10, 10, 3)}M10 2v2M10 16v2M2 10h2M16 10h2M4.3 4.3l1.4 1.4M14.3 14.3l1.4 1.4M4.3 15.7l1.4-1.4M14.3 5.7l1.4-1.4`,
  dark: 'M16.5 12A7 7 0 1 1 8 3.5a6.2 6.2 0 0 0 8.5 8.5z',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: { icon: IconName; label: string; onClick: () => void }): VNode {
  const { icon, label, onClick } = props;
  return (
    <button type="button" class="button quiet square" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}
