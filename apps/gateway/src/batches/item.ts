import type { MessageInitShape } from '@bufbuild/protobuf';
import type { BatchItemSchema } from '@hermes/proto';

export const MAX_LINE_CHARS = 4 * 2 ** 20;
export const TOO_LONG = `is longer than ${MAX_LINE_CHARS / 2 ** 20} MiB`;
export const UNREADABLE =
  'some characters could not be read; save the file as UTF-8, or give its encoding, such as windows-1252';

/** The skill that every line or row calls. */
export interface OneSkill {
  id: string;
  parameters: string[];
}

/** One line or row of the input. */
export type Item = Exclude<MessageInitShape<typeof BatchItemSchema>, { $typeName: string }> & {
  line: number;
};

export function badLine(line: number, problem: string, customId = ''): Item {
  return { line, customId, work: { case: 'problem', value: problem } };
}
