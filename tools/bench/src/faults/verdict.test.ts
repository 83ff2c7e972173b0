import { expect, it } from 'vitest';
import { judge } from './verdict.js';

it('counts each way that a batch can go wrong', () => {
  const ids = ['fine', 'missing', 'twice', 'replaced', 'apology', 'w-unmade', 'w-repeated', 'w-unknown'];
  const result = (id: string, rest = {}) => ({
    custom_id: id,
    status: 'succeeded',
    attempts: 1,
    result: { id },
    ...rest,
  });
  const found = judge({
    items: ids.map((id) => ({ id, writes: id.startsWith('w-'), line: {} })),
    results: [
      ...['fine', 'twice', 'twice', 'replaced', 'w-unmade', 'w-repeated'].map((id) => result(id)),
      result('apology', { result: 'It said Error' }),
      result('w-unknown', { status: 'unknown' }),
    ],
    earlier: new Map([
      ['fine', JSON.stringify(result('fine'))],
      ['replaced', '{}'],
    ]),
    writes: new Map([['w-repeated', 2]]),
    inFlight: new Set(['fine']),
  });
  expect(found).toMatchObject({
    items_lost: ['missing', 'w-unmade'],
    results_duplicated: ['twice', 'replaced'],
    writes_repeated: ['w-repeated'],
    safe_items_failed: ['missing', 'apology'],
    unknown_not_in_flight: ['w-unknown'],
    writes_in_flight: [],
  });
});
