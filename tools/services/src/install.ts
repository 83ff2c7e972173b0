import { haveServer, SERVERS, type ServerName } from './programs.js';

for (const name of Object.keys(SERVERS) as ServerName[]) {
  const found = await haveServer(name);
  console.error(
    `${name}: ${found ? 'ready' : "NOT AVAILABLE; install it with the system's package manager"}`,
  );
  if (!found) process.exitCode = 1;
}
