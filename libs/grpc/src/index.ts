export { checkPlaces } from './discovery.js';
export { homeOf } from './choose.js';
export { Pool } from './pool.js';
export { serveGrpc } from './server.js';
export { demandToken, tokenIn } from './token.js';
export { readTls } from './wire.js';
