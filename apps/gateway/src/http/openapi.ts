import type { Platform } from '@hermes/platform';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import { documented, type RouteDoc } from './documented.js';

interface Route {
  method: string;
  url: string;
  doc: Partial<RouteDoc>;
}

const errorReply = z.object({
  error: z.object({
    code: z.string(),
    message: z.string(),
    type: z.string(),
    details: z.record(z.string(), z.unknown()).optional(),
  }),
});

/**
 * Call it before any other route is added: it learns of each as it comes. @fastify/swagger reads Fastify's own
 * route schemas, which would be compiled at every start and check each body a second time.
 */
export function addOpenApiRoute(app: FastifyInstance, platform: Platform): void {
  const routes: Route[] = [];
  app.addHook('onRoute', ({ method, url, config }) => {
    // proto/ describes the calls of `hsr --url`.
    if (url.startsWith('/rpc/')) return;
    for (const one of [method].flat()) {
      if (one !== 'HEAD') routes.push({ method: one.toLowerCase(), url, doc: config?.doc ?? {} });
    }
  });
  let document: object | undefined;
  app.get(
    '/openapi.json',
    documented({ summary: 'This document', reply: 'application/json', open: true }),
    async () => (document ??= documentOf(routes, platform.config.server.public_url)),
  );
}

function documentOf(routes: Route[], url = '/'): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const { method, url, doc } of routes) {
    const path = url.replace(/:(\w+)/g, '{$1}').replace(/\*$/, '{path}');
    (paths[path] ??= {})[method] = operationOf(method, path, doc);
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Hermes Skill Runtime', version: 'v1' },
    servers: [{ url }],
    security: [{ apiKey: [] }],
    paths,
    components: {
      securitySchemes: { apiKey: { type: 'http', scheme: 'bearer' } },
      responses: { Error: { description: 'What went wrong', content: contentOf(errorReply) } },
    },
  };
}

function operationOf(method: string, path: string, doc: Partial<RouteDoc>): object {
  const text = { type: 'string' };
  const { properties = {}, required = [] } = doc.query ? jsonSchemaOf(doc.query) : {};
  return {
    operationId: `${method}${path.replace(/\W+/g, '_').replace(/_$/, '')}`,
    summary: doc.summary,
    security: doc.open ? [] : undefined,
    parameters: [
      ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
        name,
        in: 'path',
        required: true,
        schema: text,
      })),
      ...Object.entries(properties).map(([name, schema]) => ({
        name,
        in: 'query',
        required: required.includes(name),
        schema,
      })),
      ...Object.entries(doc.headers ?? {}).map(([name, description]) => ({
        name,
        in: 'header',
        description,
        schema: text,
      })),
    ],
    requestBody: doc.body && { required: true, content: contentOf(doc.body) },
    responses: {
      [doc.status ?? (doc.reply ? 200 : 204)]: {
        description: 'Success',
        content: doc.reply && contentOf(doc.reply),
      },
      default: { $ref: '#/components/responses/Error' },
    },
  };
}

function contentOf(content: NonNullable<RouteDoc['body']>): object {
  return Object.fromEntries(
    [content]
      .flat()
      .map((one) =>
        typeof one === 'string' ? [one, {}] : ['application/json', { schema: jsonSchemaOf(one) }],
      ),
  );
}

function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  return { ...z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), $schema: undefined };
}
