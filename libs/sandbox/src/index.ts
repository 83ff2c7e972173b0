export { runCommand, type CommandResult } from './command.js';
export { Egress, pinnedTo, type Admit } from './egress.js';
export { HostProcess } from './host-process.js';
export { parseKeepingDigits } from './json.js';
export { probeMachine, type Machine } from './machine.js';
export { memoryOfTree } from './process-memory.js';
export type { Launch, Limits, Runner } from './runner.js';
export { Scratch } from './scratch.js';
export { drainFolder, fillFolder, type FolderFile } from './work-folder.js';
