export { admit, isPrivateHost, type Network, type Resolver } from './allow-list.js';
export { grantsOf } from './grant-store.js';
export { grantFlags, mergeGrants, shellWord, unmetNeeds } from './needs.js';
