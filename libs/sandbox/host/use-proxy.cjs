/* eslint-disable @typescript-eslint/no-require-imports -- Only CommonJS can be preloaded in every Node. */
// Node's clients ignore http_proxy. Preloaded, this sends each of their connections through the proxy.
// It is a convenience and no guard: a connection that avoids it finds no network.
const { request } = require('node:http');
const { createServer, Socket } = require('node:net');

const proxyPort = Number(new URL(process.env.http_proxy ?? '').port);
const direct = (process.env.no_proxy ?? '').split(',');
const { connect } = Socket.prototype;

/** @this {import('node:net').Socket} @param {any[]} args */
Socket.prototype.connect = function (...args) {
  // net.connect hands on its arguments as one array.
  const given = Array.isArray(args[0]) ? args[0] : args;
  const options = typeof given[0] === 'object' ? given[0] : { port: given[0], host: given[1] };
  const host = typeof options.host === 'string' && options.host ? options.host : 'localhost';
  const port = Number(options.port);
  if (options.path || !port || direct.includes(host) || (host === '127.0.0.1' && port === proxyPort))
    return Reflect.apply(connect, this, args);

  Object.assign(this, { connecting: true });
  const path = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  request({ host: '127.0.0.1', port: proxyPort, method: 'CONNECT', path, agent: false })
    .on('error', (error) => this.destroy(error))
    .on('connect', ({ statusCode, statusMessage }, tunnel, head) => {
      if (statusCode !== 200 || this.destroyed) {
        tunnel.destroy();
        return this.destroy(new Error(`${path}: ${statusMessage}`));
      }
      tunnel.unshift(head);
      // A socket cannot adopt a tunnel, so it connects to a port that leads to it.
      const entry = createServer((inner) => {
        entry.close();
        // Only the caller's own socket decides whether the process stays.
        inner
          .unref()
          .on('error', () => tunnel.destroy())
          .pipe(tunnel.unref());
        tunnel.pipe(inner);
      });
      tunnel.on('error', (error) => this.destroy(error));
      entry.listen(0, '127.0.0.1', () => {
        const local = {
          host: '127.0.0.1',
          port: /** @type {import('node:net').AddressInfo} */ (entry.address()).port,
        };
        if (!this.destroyed)
          Reflect.apply(connect, this, [local, given.find((arg) => typeof arg === 'function')]);
      });
    })
    .end();
  return this;
};
