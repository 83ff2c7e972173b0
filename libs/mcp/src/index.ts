export { IMPLEMENTATION } from './implementation.js';
export { fileNameFor } from './media-types.js';
export { toolResultIn } from './tool-result.js';
