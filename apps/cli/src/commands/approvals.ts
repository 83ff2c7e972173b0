import type { Command } from 'commander';

export function addApprovalsCommands(_program: Command): void {}
