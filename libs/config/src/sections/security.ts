import * as z from 'zod';
import { names, path, section } from '../values.js';

export const security = section({
  admin_users: names(),
  sensitive_skills: names(),
  audit_log_path: path,
  admin_key_env: z.string().min(1).default('HERMES_ADMIN_KEY'),
});
