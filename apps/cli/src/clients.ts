import { CatalogService, KeyService, PlannerService, StoreService } from '@hermes/proto';
import { createClient, type Client, type Transport } from '@hermes/rpc';

export interface Clients {
  /** Reaches any other service, through `createClient`. */
  transport: Transport;
  planner: Client<typeof PlannerService>;
  catalog: Client<typeof CatalogService>;
  store: Client<typeof StoreService>;
  keys: Client<typeof KeyService>;
}

export function clientsOf(transport: Transport): Clients {
  return {
    transport,
    planner: createClient(PlannerService, transport),
    catalog: createClient(CatalogService, transport),
    store: createClient(StoreService, transport),
    keys: createClient(KeyService, transport),
  };
}
