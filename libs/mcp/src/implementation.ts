// eslint-disable-next-line @nx/enforce-module-boundaries -- the one package has one version
import packageJson from '../../../package.json' with { type: 'json' };

/** How we introduce ourselves, as a client and as a server. */
export const IMPLEMENTATION = { name: packageJson.name, version: packageJson.version };
