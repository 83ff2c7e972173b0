export { openFolderStore } from './folder-store.js';
export type { Condition, ListedObject, ObjectStore, StoredObject } from './object-store.js';
