export type Parameters = Record<string, unknown>;

/** Providers known to charge less for a repeated prefix, with nothing to turn on. */
export const CACHING_HOSTS = /(^|\.)(api\.openai\.com|openai\.azure\.com|api\.deepseek\.com|api\.x\.ai)$/;

/** Fields of a reply that some provider refuses to go on without. */
export const REASONING_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_details', 'extra_content'];

/** How servers say that a prompt is too long. */
export const CONTEXT_TOO_LONG =
  /context.{0,20}(length|size|window)|(prompt|input) is too long|maximum (model|prompt) length|input token count.{0,40}exceeds|`inputs` tokens/i;

/** Parameters that some servers refuse, and the name to use instead, if any. */
const REFUSED: Record<string, string | undefined> = {
  max_tokens: 'max_completion_tokens', // OpenAI's reasoning models
  temperature: undefined, // the same models take only their default
  stream_options: undefined, // Mistral, and older Azure deployments
};

/** The parameters without the one that a refusal names, or nothing if it is about something else. */
export function withoutRefused(parameters: Parameters, refusal: string): Parameters | undefined {
  const name = Object.keys(REFUSED).find((key) => key in parameters && refusal.includes(key));
  if (
    !name ||
    !/unsupported|not supported|not support|unknown|unrecognized|not permitted|not allowed|extra/i.test(
      refusal,
    )
  ) {
    return undefined;
  }
  const { [name]: value, ...rest } = parameters;
  return REFUSED[name] ? { ...rest, [REFUSED[name]]: value } : rest;
}
