import { create } from '@bufbuild/protobuf';
import { HermesError } from '@hermes/errors';
import { WarningSchema, type Warning } from '@hermes/proto';

export function warning(file: string, line: number, message: string): Warning {
  return create(WarningSchema, { file, line, message });
}

export function formatWarning({ file, line, message }: Warning): string {
  return `${file}:${line}: ${message}`;
}

/** A skill that cannot be loaded at all. Anything less is a warning on the loaded skill. */
export class SkillError extends HermesError {
  readonly warning: Warning;

  constructor(file: string, line: number, message: string) {
    const cause = warning(file, line, message);
    super('invalid_skill', formatWarning(cause));
    this.warning = cause;
  }
}
