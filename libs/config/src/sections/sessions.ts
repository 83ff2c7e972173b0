import { section } from '../values.js';

export const sessions = section({});
