import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { auditOf } from '@hermes/audit';
import { HermesError } from '@hermes/errors';
import { quotasOf } from '@hermes/policy';
import { UsageSchema, type Caller, type CompleteResponseSchema, type Usage } from '@hermes/proto';
import type { Call } from '@hermes/rpc';
import { LRUCache } from 'lru-cache';
import type { Parts } from '../parts.js';
import { countProxySaving, countTokensSpent } from '../stats/observe.js';
import { callModel } from './call-model.js';
import { chooseTools, STEP } from './choose-tools.js';
import { ClientReply } from './client-reply.js';
import type { ProxyRequest, Tool } from './request.js';
import { answerSearches, searchToolFor } from './search-tool.js';
import { tokensOf, type Ranking } from './tool-list.js';
import { ToolLists } from './tool-lists.js';

type Event = NonNullable<MessageInitShape<typeof CompleteResponseSchema>['event']>;

/** Slimming a list this short would save less than a search costs. */
const PASSED_WHOLE = STEP + 8;
const MAX_SEARCHES = 3;
const RANKINGS_KEPT = 20_000;

export class ToolProxy {
  private readonly lists: ToolLists;
  private readonly rankings = new LRUCache<string, Ranking>({ max: RANKINGS_KEPT });

  constructor(private readonly parts: Parts) {
    this.lists = parts.platform.own(new ToolLists(parts.platform));
  }

  async *complete(request: ProxyRequest, { caller, signal }: Call): AsyncGenerator<Event> {
    const { model, advice } = this.parts;
    if (!model) throw new HermesError('invalid_request', `A request with tools needs a model. ${advice}`);
    await quotasOf(this.parts.platform).checkTokens(caller);
    const list = request.tools.length > PASSED_WHOLE ? await this.lists.get(request.tools) : undefined;
    const chosen = list ? await chooseTools(list, request, this.rankings) : new Set<string>();
    // Several choices cannot each go on with a search of their own.
    const search = list && (request.n ?? 1) === 1 ? searchToolFor(list) : undefined;
    const own = (): Tool[] =>
      list ? [...list.nameless, ...[...chosen].map((name) => list.byName.get(name) as Tool)] : request.tools;
    const offered = (searches: number): object[] =>
      search && searches < MAX_SEARCHES ? [search, ...own()] : own();

    const slimming = {
      toolsGiven: request.tools.length,
      toolsForwarded: own().length,
      tokensSaved: list ? Math.max(0, list.tokens - tokensOf(offered(0))) : 0,
      byMeaning: list?.byMeaning,
    };
    yield { case: 'slimming', value: slimming };

    const toClient = new ClientReply(search?.function.name);
    const usage = create(UsageSchema);
    const messages = [...request.messages];
    try {
      for (let searches = 0; ; searches++) {
        const tools = offered(searches) as Tool[];
        const reply = yield* callModel(model, { ...request, messages, tools }, { toClient, usage, signal });
        if (!list || !toClient.onlySearched) break;
        if (searches === MAX_SEARCHES)
          throw new HermesError('model_failed', 'The model kept searching for tools, and gave no answer.');
        messages.push(...(await answerSearches(list, reply, chosen)));
        toClient.nextCall();
      }
    } finally {
      await this.account(caller, usage, slimming);
    }
  }

  private async account(caller: Caller, usage: Usage, slimming: { tokensSaved: number }): Promise<void> {
    const { platform, sessions, logger } = this.parts;
    const { promptTokens, completionTokens } = usage;
    countTokensSpent(platform, usage);
    countProxySaving(platform, usage.modelCalls > 0 ? slimming.tokensSaved : 0);
    quotasOf(platform).spendTokens(caller, promptTokens + completionTokens);
    auditOf(platform).note(caller, 'intent', 'proxied chat completion', {
      ...slimming,
      promptTokens,
      completionTokens,
    });
    await sessions
      .addUsage(caller, usage)
      .catch((err: unknown) => logger.warn({ err }, 'Tokens went uncounted'));
  }
}
