import { textOf, type Statement } from './fact.js';

const NAMED =
  /\b(?:pass(?:word|code|phrase)|passwd|pin(?: code| number)?|cvv|(?:api|access|secret|private)[ _-]?(?:key|token)|secret|token|ssn|social security number)\b(?: (?:for|to|of|on) [^:=]{1,40}?)?(?: is\b| ?[:=,]| (?=\S*\d))|(?:密码|口令|密钥|令牌|验证码|身份证号码?)\s*(?:[是为:：=,]|改|[a-z\d])|\w:\/\/[^\s/:]*:[^\s@/]+@/i;
const CARD = /(?<![\w-])[3-6](?:[ -]?\d){14,15}(?![\w-])/g;

/** Whether it names a password or the like, holds a card number, or has something that `redact` would remove. */
export function holdsSecret(statement: Statement, redact: (text: string) => string): boolean {
  const text = textOf(statement);
  const redacted = text.includes('[redacted]') || redact(text) !== text;
  return redacted || NAMED.test(text) || (text.match(CARD) ?? []).some(passesLuhn);
}

function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, '')].reverse().map(Number);
  return (
    digits.reduce((sum, digit, at) => sum + (at % 2 ? digit * 2 - (digit > 4 ? 9 : 0) : digit), 0) % 10 === 0
  );
}
