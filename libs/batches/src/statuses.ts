/** The first three are open. An item that leaves them has its one result, and only a retry by its owner reopens it. */
export const ITEM_STATUSES = [
  'pending',
  'running',
  'awaiting_approval',
  'succeeded',
  'failed',
  'unknown',
  'cancelled',
] as const;

export type ItemStatus = (typeof ITEM_STATUSES)[number];
