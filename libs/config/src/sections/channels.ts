import * as z from 'zod';
import { httpUrl, section } from '../values.js';

const name = (fallback: string): z.ZodDefault<z.ZodString> => z.string().min(1).default(fallback);

export const channels = section({
  slack: section({
    bot_token_env: name('HERMES_SLACK_BOT_TOKEN').describe(
      "The variable that holds the Slack app's bot token; the channel is on once it is set.",
    ),
    signing_secret_env: name('HERMES_SLACK_SIGNING_SECRET').describe(
      "The variable that holds the Slack app's signing secret.",
    ),
    team: name('default').describe("The team that Slack's users belong to, and whose skills they get."),
    api_url: httpUrl.describe("Where Slack's Web API is, if not at slack.com, as with GovSlack."),
  }),
});
