declare module 'pino-roll' {
  export default function roll(options: {
    file: string;
    size: string;
    mkdir: boolean;
    sync: boolean;
    limit: { count: number; removeOtherLogFiles: boolean };
  }): Promise<import('pino').DestinationStream>;
}
