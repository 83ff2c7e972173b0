export { runApp } from './run-app.js';
export { runWorker } from './run-worker.js';
