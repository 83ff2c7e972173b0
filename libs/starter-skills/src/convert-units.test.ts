import { expect, test } from 'vitest';
import convert from '../skills/convert-units/main.mjs';
import { UNITS } from '../skills/convert-units/units.mjs';

test.each([
  [5, 'miles', 'Kilometres', 8.04672],
  [12, 'inches', 'feet', 1],
  [32, 'degrees Fahrenheit', '°C', 0],
  [-40, '℃', 'F', -40],
  [0, 'K', 'c', -273.15],
  [16, 'oz', 'lbs', 1],
  [8, 'oz', 'cups', 1],
  [1, 'UK gallon', 'l', 4.54609],
  [1, 'ha', 'm^2', 10_000],
  [8, 'Mb', 'MB', 1],
  [1, 'GiB', 'bytes', 2 ** 30],
  [36, 'km/h', 'm/s', 10],
  [1, 'kWh', 'kJ', 3600],
  [3, '斤', '公斤', 1.5],
])('%s %s in %s is %s', async (value, from, to, expected) => {
  expect((await convert({ value, from, to })).value).toBe(expected);
});

test.each([
  [1, 'kg', 'km', /measures mass, but "km" measures length/],
  [1, 'USD', 'EUR', /not currencies/],
  [1, 'tons', 'kg', /tonne, US ton or UK ton/],
  [1, 'mw', 'W', /may be mW or MW/],
  [-300, 'C', 'K', /below absolute zero/],
])('%s %s in %s is refused with its cause', async (value, from, to, cause) => {
  await expect(convert({ value, from, to })).rejects.toThrow(cause);
});

test('every name of a unit means that unit', async () => {
  for (const [names] of Object.values(UNITS).flat()) {
    const [to, ...others] = names.split(', ');
    for (const from of others)
      expect(await convert({ value: 7, from, to })).toMatchObject({ value: 7, unit: to });
  }
});
