import { create } from '@bufbuild/protobuf';
import { CallerSchema, type Caller } from '@hermes/proto';

/** Who is calling when there is nobody to tell apart: the CLI in its own process, or a keyless loopback gateway. */
export const LOCAL_ADMIN: Caller = create(CallerSchema, { team: 'default', user: 'local', roles: ['admin'] });
