import type { GetSessionResponse, SessionInfo, TranscriptTurn } from '@hermes/proto';

const EXPORT_VERSION = 1;

const timeOf = (ms = 0): string | null => (ms ? new Date(ms).toISOString() : null);

/** The shapes that the CLI and the HTTP routes both give. */
export function sessionAsJson(session: SessionInfo | undefined): object {
  const { id, title, stage, turnCount, createdAt, updatedAt } = session ?? {};
  return {
    id,
    title,
    stage,
    turn_count: turnCount,
    created_at: timeOf(createdAt),
    updated_at: timeOf(updatedAt),
  };
}

export function transcriptAsJson(page: GetSessionResponse): object {
  return { ...headAsJson(page), turns: page.turns.map(turnAsJson), has_more: page.hasMore };
}

/** A whole session as one JSON document, in pieces, so that no more than a page is held at once. */
export async function* exportSession(
  first: GetSessionResponse,
  pageAt: (offset: number) => Promise<GetSessionResponse>,
): AsyncGenerator<string> {
  yield `${JSON.stringify({ version: EXPORT_VERSION, ...headAsJson(first) }).slice(0, -1)},"turns":[`;
  // Turns that finish meanwhile are left out, as the head does not count them.
  const count = first.session?.turnCount ?? 0;
  for (let page = first, done = 0; ; page = await pageAt(done)) {
    for (const turn of page.turns.slice(0, count - done)) {
      yield `${done++ > 0 ? ',' : ''}\n${JSON.stringify(turnAsJson(turn))}`;
    }
    if (done === count || !page.hasMore) break;
  }
  yield '\n]}\n';
}

function headAsJson({ session, files, unfinished }: GetSessionResponse): object {
  return {
    ...sessionAsJson(session),
    files: files.map(({ path, size }) => ({ path, size })),
    unfinished: unfinished ? turnAsJson(unfinished) : null,
  };
}

function turnAsJson({ number, messages, skillIds, attachedPaths, usage }: TranscriptTurn): object {
  const { promptTokens = 0, cachedTokens = 0, completionTokens = 0 } = usage ?? {};
  return {
    number,
    messages: messages.map(({ role, content, at, tokens, importance }) => ({
      role,
      content,
      at: timeOf(at),
      tokens,
      importance,
    })),
    skills: skillIds,
    attachments: attachedPaths,
    usage: { prompt_tokens: promptTokens, cached_tokens: cachedTokens, completion_tokens: completionTokens },
  };
}
