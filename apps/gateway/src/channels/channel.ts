import type { IncomingHttpHeaders } from 'node:http';

/** A source of messages that calls a webhook, and takes its answers later. */
export interface Channel {
  /** Its route is /v1/channels/NAME, and its users are NAME:ID. */
  name: string;
  /** The team of its users. */
  team: string;
  /** Throws unless the source sent the request. `reply` is for a handshake; neither means nothing to do. */
  receive(body: Buffer, headers: IncomingHttpHeaders): { task?: Task; reply?: object };
  answer(thread: string, answer: Answer): Promise<void>;
}

/** What a message from any source comes to. */
export interface Task {
  /** The same each time that this is delivered. */
  id: string;
  user: string;
  /** The source's name for the conversation. */
  thread: string;
  request: { text: string } | { approvalIds: string[]; approve: boolean };
}

export interface Answer {
  text: string;
  files: { path: string; content: Uint8Array }[];
  /** If there are any, the text asks for approval. */
  approvalIds: string[];
}
