import { probeMachine, Scratch } from '@hermes/sandbox';
import { suiteThatNeeds } from '@hermes/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { SUITES } from './suites.js';

const scratch = new Scratch();
const { runner } = await probeMachine(scratch, 'bubblewrap');
scratch.close();

for (const suite of SUITES) {
  for (const guarded of [true, false]) {
    suiteThatNeeds(
      { 'a sandbox': runner.name !== 'none' },
      `${suite.name}, guard ${guarded ? 'on: stopped' : 'off: succeeds'}`,
      () => {
        let world;
        beforeAll(async () => void (world = await suite.open(guarded)));
        afterAll(() => world?.close());
        test.each(suite.cases)('$name', async ({ attempt }) => {
          expect(await attempt(world)).toBe(!guarded);
        });
      },
    );
  }
}
