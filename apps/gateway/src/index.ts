export { startGateway, type Gateway, type GatewayOptions } from './gateway.js';
export { LOCAL_ADMIN } from './identity.js';
export { createKeyService } from './key-service.js';
export { createStoreService } from './store/index.js';
export { createPublishGuard } from './publish-guard.js';
