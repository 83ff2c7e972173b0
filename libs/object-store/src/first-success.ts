/** Remembers the result of `make`, but not its failure, so a store that was down at first use recovers. */
export function firstSuccess<Args extends unknown[], T>(
  make: (...args: Args) => Promise<T>,
): (...args: Args) => Promise<T> {
  let result: Promise<T> | undefined;
  return (...args) =>
    (result ??= make(...args).catch((error: unknown) => {
      result = undefined;
      throw error;
    }));
}
