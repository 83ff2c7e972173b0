import * as z from 'zod';
import { names, path, section } from '../values.js';

export const skills = section({
  root_dir: path,
  default_runner: z.enum(['auto', 'bubblewrap', 'docker']).default('auto'),
  allowed_commands: names('python3', 'node'),
  sandbox: z.boolean().default(true),
  allowed_hosts: names(),
});
