export { addBucketEventRoute } from './bucket-events.js';
export { createStoreService } from './store-service.js';
