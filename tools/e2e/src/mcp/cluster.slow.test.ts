import { startCluster } from '@hermes/cluster';
import { haveServer } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { SkillsClient } from '@modelcontextprotocol/client/ext/skills';
import { expect, it, onTestFinished } from 'vitest';
import { scripted } from '../harness.js';
import { officialClient, textOf } from './official-client.js';
import { eventually, wayward } from './servers.js';

const servers = {
  Redis: await haveServer('redis'),
  MinIO: await haveServer('minio'),
  PostgreSQL: await haveServer('postgres'),
};

suiteThatNeeds(servers, 'as four apps', () => {
  it("/mcp serves a server's tools through any gateway and executor, and never its credentials", async () => {
    const server = wayward({ env: { API_TOKEN: 'token-12345678' } });
    const cluster = await startCluster({
      replicas: { gateway: 2 },
      skills: [scratchFolder({ 'guide/SKILL.md': '---\nname: guide\ndescription: A guide.\n---\nRead on.' })],
      env: {
        ...(await scripted(['Hello.'])).env,
        HERMES_SKILL_ROUTER_MATCHING_ALGORITHM: 'keyword',
        HERMES_MCPSERVERS: JSON.stringify({ s: server.entry }),
      },
    });
    onTestFinished(() => cluster.stop());
    let requests = 0;
    // So a form is asked for by one gateway, and answered at the other.
    const toNextGateway = (_url: unknown, init?: RequestInit): Promise<Response> =>
      fetch(`${cluster.apps.gateway[requests++ % 2]?.url}/mcp`, init);
    const transport = new StreamableHTTPClientTransport(new URL('/mcp', cluster.url), {
      fetch: toNextGateway,
    });
    const client = await officialClient(transport, '2026-07-28', () => ({
      action: 'accept',
      content: { approve: true },
    }));
    const run = (skill: string): Promise<string> => textOf(client, 'run_skill', { skill });

    await eventually(async () =>
      expect(await textOf(client, 'find_skills', { query: 'count' })).toContain('s.count'),
    );
    expect([await run('s.count'), await run('s.count')]).toEqual(['1', '2']);
    expect(await run('s.env')).toContain('"API_TOKEN":"[redacted]"');
    expect((await new SkillsClient(client).list()).skills).toMatchObject([{ uri: 'skill://guide/SKILL.md' }]);

    const proxied = await fetch(`${cluster.url}/v1/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({
        messages: [{ role: 'user', content: 'hi' }],
        tools: [{ function: { name: 'own' } }],
      }),
    });
    expect(await proxied.json()).toMatchObject({ choices: [{ message: { content: 'Hello.' } }] });

    await cluster.apps['skill-executor'][0]?.kill();
    await eventually(() => expect(server.running()).toEqual([]));
    await cluster.add('skill-executor');
    await eventually(async () => expect(await run('s.count')).toBe('1'));
  }, 300_000);
});
