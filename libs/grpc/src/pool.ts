import { EventEmitter, once } from 'node:events';
import type { DescMethod } from '@bufbuild/protobuf';
import type { ServiceError } from '@grpc/grpc-js';
import { HermesError } from '@hermes/errors';
import type { Call } from '@hermes/rpc';
import { homeOf, leastLoaded } from './choose.js';
import { addressesAt, type Address, type Resolver } from './discovery.js';
import { Replica } from './replica.js';
import { errorOf, wasUntouched, type Tls } from './wire.js';

interface PoolOptions {
  /** What its replicas are called in errors, such as "planner". */
  name: string;
  places: string[];
  token: string;
  tls?: Tls;
  resolve?: Resolver;
}

const DISCOVER_EVERY_MS = 1000;
const WAIT_FOR_REPLICA_MS = 2000;

/** The replicas of one app. gRPC's own balancers know no affinity, and do not look for new replicas while the old are well. */
export class Pool {
  private readonly replicas = new Map<string, Replica>();
  private readonly found = new Map<string, Address[]>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private timer?: NodeJS.Timeout;
  private closed = false;

  constructor(private readonly options: PoolOptions) {
    void this.discover();
  }

  get serving(): Replica[] {
    return [...this.replicas.values()].filter(({ serving }) => serving);
  }

  /**
   * Calls the home of `key`, or with none the least loaded replica. A replica that turns the call away is passed over.
   * So `overloaded` means that nothing ran, and `unavailable` that the outcome is unknown.
   */
  async *call(method: DescMethod, request: Uint8Array, call: Call, key?: string): AsyncGenerator<Uint8Array> {
    const { name } = this.options;
    if (this.serving.length === 0) {
      const signal = AbortSignal.any([call.signal, AbortSignal.timeout(WAIT_FOR_REPLICA_MS)]);
      await once(this.events, 'serving', { signal }).catch(() => {});
    }
    const tried: Replica[] = [];
    let refusal: HermesError | undefined;
    for (;;) {
      call.signal.throwIfAborted();
      const left = this.serving.filter((replica) => !tried.includes(replica));
      const replica = key === undefined ? leastLoaded(left) : homeOf(key, left);
      if (!replica)
        throw refusal ?? new HermesError('overloaded', `No ${name} is ready.`, { retryAfterSeconds: 1 });
      try {
        return yield* replica.call(method, request, call);
      } catch (thrown) {
        refusal = errorOf(thrown as ServiceError, name);
        if (!wasUntouched(thrown)) throw refusal;
        // The fault is the operator's, and must not read as if the user's key were wrong.
        if (refusal.code === 'unauthenticated')
          refusal = new HermesError('overloaded', `The ${name} refuses this app's service token.`);
        tried.push(replica);
      }
    }
  }

  close(): void {
    this.closed = true;
    clearTimeout(this.timer);
    for (const replica of this.replicas.values()) replica.retire();
  }

  private async discover(): Promise<void> {
    const { places, resolve } = this.options;
    for (const place of places) {
      // While a name does not resolve, the replicas known so far serve.
      await addressesAt(place, resolve).then(
        (addresses) => this.found.set(place, addresses),
        () => {},
      );
    }
    if (this.closed) return;
    const wanted = new Map([...this.found.values()].flat().map((address) => [address.target, address]));
    for (const [target, replica] of this.replicas) {
      if (wanted.has(target)) continue;
      replica.retire();
      this.replicas.delete(target);
    }
    const options = { ...this.options, onServing: () => this.events.emit('serving') };
    for (const [target, address] of wanted) {
      if (!this.replicas.has(target)) this.replicas.set(target, new Replica(address, options));
    }
    this.timer = setTimeout(() => void this.discover(), DISCOVER_EVERY_MS);
  }
}
