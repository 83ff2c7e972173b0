import { suiteThatNeeds } from '@hermes/testing';
import { expect, it, onTestFinished } from 'vitest';
import { haveServer, startMemcached, startPostgres, startRedis } from './index.js';
import { expectReply } from './server-process.js';

suiteThatNeeds({ Redis: await haveServer('redis') }, 'a local Redis', () => {
  it('is gone when killed, and comes back empty on the same port', async () => {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    await expectReply(redis.port, 'SET a 1\r\n', '+OK');
    await redis.kill();
    await expect(expectReply(redis.port, 'PING\r\n', '+PONG')).rejects.toThrow('ECONNREFUSED');
    await redis.restart();
    await expectReply(redis.port, 'EXISTS a\r\n', ':0');
  });
});

suiteThatNeeds({ memcached: await haveServer('memcached') }, 'a local memcached', () => {
  it('stores a value', async () => {
    const memcached = await startMemcached();
    onTestFinished(memcached.stop);
    await expectReply(memcached.port, 'set a 0 0 1\r\n1\r\n', 'STORED');
  });
});

suiteThatNeeds({ PostgreSQL: await haveServer('postgres') }, 'a local PostgreSQL', () => {
  it('keeps its tables over a restart', async () => {
    const { default: pg } = await import('pg');
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    const query = async (sql: string) => {
      const client = new pg.Client(postgres.url);
      await client.connect();
      return client.query(sql).finally(() => client.end());
    };
    await query('CREATE TABLE kept AS SELECT 7 AS n');
    await postgres.restart();
    expect((await query('SELECT n FROM kept')).rows).toEqual([{ n: 7 }]);
  });
});
