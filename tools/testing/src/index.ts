export { scratchFolder, writeTree } from './scratch.js';
export { suiteThatNeeds } from './needs.js';
