interface Waiter<In, Out> {
  item: In;
  resolve: (result: Out) => void;
  reject: (error: unknown) => void;
}

/**
 * Turns a function of many items into a function of one. Items that arrive while `run` is busy share
 * its next call, so a call always begins after its items were given.
 */
export function batched<In, Out>(run: (items: In[]) => Promise<Out[]>): (item: In) => Promise<Out> {
  const waiting: Waiter<In, Out>[] = [];
  let last = Promise.resolve();

  async function runWaiting(): Promise<void> {
    const batch = waiting.splice(0);
    try {
      const results = await run(batch.map(({ item }) => item));
      batch.forEach(({ resolve }, i) => resolve(results[i] as Out));
    } catch (error) {
      batch.forEach(({ reject }) => reject(error));
    }
  }

  return (item) =>
    new Promise((resolve, reject) => {
      if (waiting.push({ item, resolve, reject }) === 1) last = last.then(runWaiting);
    });
}
