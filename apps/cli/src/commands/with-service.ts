import type { DescService } from '@bufbuild/protobuf';
import { createClient, type CallOptions, type Client } from '@hermes/rpc';
import type { Command } from 'commander';
import { connect } from '../connect.js';

/** `connect`, for a command that speaks to one service. */
export function withService<S extends DescService, T>(
  command: Command,
  service: S,
  work: (client: Client<S>, call: CallOptions) => Promise<T>,
): Promise<T> {
  return connect(command, ({ transport, call }) => work(createClient(service, transport), call));
}
