import { basename } from 'node:path/posix';
import type { KnownBlock, WebClient } from '@slack/web-api';
import type { Channel } from './channel.js';

/** Whole characters, cut at a line's end where there is one. Slack splits or drops longer messages. */
const PIECE = /[^]{1,3000}$|[^]{1,3000}\n|[^]{1,3000}/gu;
const TIMEOUT_MS = 10_000;

export function slackPoster(token: string, slackApiUrl: string | undefined): Channel['answer'] {
  let client: Promise<WebClient> | undefined;
  return async (thread, { text, files, approvalIds }) => {
    const [channel = '', thread_ts = ''] = thread.split(':');
    const place = { channel, thread_ts };
    const slack = await (client ??= import('@slack/web-api').then(
      // The default is to retry for half an hour, which would hold up a shutdown.
      ({ WebClient }) =>
        new WebClient(token, { slackApiUrl, timeout: TIMEOUT_MS, retryConfig: { retries: 2 } }),
    ));
    const asks = approvalIds.length > 0;
    // Slack would fetch any address that a model writes. A question shows its arguments unformatted.
    const manner = { ...place, unfurl_links: false, unfurl_media: false, mrkdwn: !asks };
    for (const piece of text.match(PIECE) ?? []) {
      if (piece.trim()) await slack.chat.postMessage({ ...manner, text: escaped(piece) });
    }
    if (asks)
      await slack.chat.postMessage({ ...place, text: 'Approve or deny?', blocks: [buttons(approvalIds)] });
    for (const { path, content } of files.filter((file) => file.content.length > 0)) {
      const file = { filename: basename(path), file: Buffer.from(content) };
      await slack.files.uploadV2({ ...file, channel_id: channel, thread_ts });
    }
  };
}

/** So that an answer cannot mention a whole channel, or disguise a link. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function buttons(approvalIds: string[]): KnownBlock {
  const button = (text: string) =>
    ({
      type: 'button',
      action_id: text.toLowerCase(),
      text: { type: 'plain_text', text },
      value: approvalIds.join(' '),
    }) as const;
  return { type: 'actions', elements: [{ ...button('Approve'), style: 'primary' }, button('Deny')] };
}
