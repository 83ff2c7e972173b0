import * as z from 'zod';

export const text = z.string().min(1).optional();
/** Marked, so that a relative one is resolved against the file that holds it. */
export const path = z.string().min(1).meta({ path: true }).optional();
export const url = (protocol: RegExp, example: string): z.ZodOptional<z.ZodURL> =>
  z.url({ protocol, error: `expected a URL such as ${example}` }).optional();
export const httpUrl = url(/^https?$/, 'http://localhost:8080/v1');
export const count = (fallback: number, min = 1): z.ZodDefault<z.ZodInt> =>
  z.int().min(min).default(fallback);
/** Node's timers overflow past 24 days. */
export const seconds = (fallback: number): z.ZodDefault<z.ZodNumber> =>
  z.number().positive().max(2e6).default(fallback);
export const share = (fallback: number): z.ZodDefault<z.ZodNumber> =>
  z.number().min(0).max(1).default(fallback);
export const names = (...fallback: string[]): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).default(fallback);

export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  const object = z.strictObject(shape);
  return object.prefault({} as z.input<typeof object>);
}
