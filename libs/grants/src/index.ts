export { grantsOf } from './grant-store.js';
