export { runCommand, type CommandResult } from './command.js';
export { HostProcess } from './host-process.js';
export { parseKeepingDigits } from './json.js';
export { probeMachine, type Machine } from './machine.js';
export type { Launch, Runner } from './runner.js';
export { Scratch } from './scratch.js';
export { drainFolder, fillFolder, type FolderFile } from './work-folder.js';
