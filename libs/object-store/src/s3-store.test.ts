import { once } from 'node:events';
import { createServer, globalAgent, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { haveServer, startMinio, startSeaweedfs, type S3Server } from '@hermes/services';
import { scratchFolder, suiteThatNeeds } from '@hermes/testing';
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { keysInBucketEvent, openS3Store } from './index.js';
import { connect, type S3StoreOptions } from './s3-client.js';
import { followEvents } from './s3-events.js';

function open(options: S3StoreOptions) {
  const store = openS3Store(options);
  onTestFinished(() => store.close());
  return store;
}

suiteThatNeeds({ MinIO: await haveServer('minio') }, 'an S3 store', () => {
  let minio: S3Server;
  beforeAll(async () => void (minio = await startMinio()));
  afterAll(() => minio?.stop());

  it('announces changes, fails while the server is down, and recovers with it', async () => {
    const store = open(minio);
    const heard = new Set<string>();
    store.watch?.('teams/', (key) => heard.add(key));
    const announces = (key: string) =>
      vi.waitFor(async () => {
        await store.put(key, Buffer.from('1'));
        expect(heard).toContain(key);
      }, 30_000);

    await announces('teams/a b+c/天气');
    await minio.kill();
    await expect(store.get('teams/a')).rejects.toMatchObject({ code: 'unavailable' });
    await minio.restart();
    await announces('teams/later');
  });

  it('takes credentials from a profile of the shared file, and says when there are none', async () => {
    const { accessKey, secretKey } = minio.credentials;
    const folder = scratchFolder({
      file: `[other]\naws_access_key_id = x\n\n[work]\r\naws_access_key_id = ${accessKey}\r\naws_secret_access_key=${secretKey}\r\n`,
    });
    const withProfile = (AWS_PROFILE: string) =>
      open({ ...minio, env: { AWS_SHARED_CREDENTIALS_FILE: `${folder}/file`, AWS_PROFILE } });
    expect(await withProfile('work').put('a', Buffer.from('1'))).toBe(true);
    await expect(withProfile('other').get('a')).rejects.toThrow('No S3 credentials');
  });

  it('does not take a wrong secret for an empty bucket', async () => {
    const store = open({ ...minio, env: { ...minio.env, AWS_SECRET_ACCESS_KEY: 'wrong' } });
    await expect(store.folders('teams/')).rejects.toThrow(/hermes-skills.*signature/);
  });

  it('refuses conditional writes where the condition is dropped on the way', async () => {
    const { Client } = await import('minio');
    const admin = new Client({ endPoint: minio.host, port: minio.port, useSSL: false, ...minio.credentials });
    await admin.makeBucket('open');
    const Resource = ['arn:aws:s3:::open', 'arn:aws:s3:::open/*'];
    const Statement = [{ Effect: 'Allow', Principal: '*', Action: 's3:*', Resource }];
    await admin.setBucketPolicy('open', JSON.stringify({ Version: '2012-10-17', Statement }));
    const proxy = createServer((from, to) => {
      const headers = { 'content-length': from.headers['content-length'] ?? 0 };
      const forward = request(minio.endpoint + from.url, { method: from.method, headers }, (reply) =>
        reply.pipe(to.writeHead(reply.statusCode!, reply.headers)),
      );
      from.pipe(forward);
    }).listen(0, minio.host);
    onTestFinished(() => void proxy.close());
    await once(proxy, 'listening');

    const endpoint = `http://${minio.host}:${(proxy.address() as AddressInfo).port}`;
    const store = open({ endpoint, bucket: 'open', env: minio.env });
    await expect(store.put('a/b', Buffer.from('1'), { ifAbsent: true })).rejects.toThrow(
      'ignores conditional',
    );
    expect(await store.get('a/b')).toBeUndefined();
  });
});

suiteThatNeeds({ SeaweedFS: await haveServer('seaweedfs') }, 'a server with no event stream', () => {
  it('ends the listening and nothing else', async () => {
    const seaweedfs = await startSeaweedfs();
    onTestFinished(seaweedfs.stop);
    const client = () => connect(seaweedfs, globalAgent);
    const from = { client, bucket: seaweedfs.bucket, prefix: 'teams/' };
    await expect(followEvents(from, () => {}, new AbortController().signal)).resolves.toBeUndefined();
  });
});

it('refuses an endpoint that is not a URL', () => {
  expect(() => openS3Store({ endpoint: 'localhost:9000', bucket: 'b' })).toThrow('must be a URL');
});

it('finds the keys in each form of bucket event, and none in anything else', () => {
  const event = { Records: [{ s3: { object: { key: 'teams%2Fa%2Ftwo+words' } } }, null] };
  expect(keysInBucketEvent(event)).toEqual(['teams/a/two words']);
  expect(keysInBucketEvent({ Message: JSON.stringify(event) })).toEqual(['teams/a/two words']);
  expect(keysInBucketEvent({ detail: { object: { key: 'teams/a/100%' } } })).toEqual(['teams/a/100%']);
  expect([null, 'text', { Records: 1 }, { Message: '{' }].flatMap(keysInBucketEvent)).toEqual([]);
});
