/** What would have to change for a failed call to work: the call, the world, the caller's rights, or only the time. */
export type ErrorClass = 'arguments' | 'environment' | 'rights' | 'transient';

const CODES: [ErrorClass, string[]][] = [
  ['arguments', ['invalid_arguments', 'invalid_request', 'too_large']],
  ['rights', ['forbidden', 'unauthenticated', 'approval_required']],
  ['transient', ['unavailable', 'overloaded', 'timeout', 'rate_limited']],
];

const PYTHON_TRACE = /^Traceback \(most recent call last\):\r?\n(?:[ \t].*\r?\n)*/gm;
/** A frame of JavaScript, Java or .NET, or of Python where the heading was cut off. */
const FRAME = /^[ \t]+(?:at .*(?::\d+\)?|\)|:line \d+)(?: \{)?|File ".*", line \d+.*)\r?(?:\n|$)/gm;

export function classOf(code: string): ErrorClass {
  return CODES.find(([, codes]) => codes.includes(code))?.[0] ?? 'environment';
}

export function withoutStack(message: string): string {
  return message.replace(PYTHON_TRACE, '').replace(FRAME, '').trimEnd();
}
