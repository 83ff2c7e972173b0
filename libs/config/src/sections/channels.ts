import { section } from '../values.js';

export const channels = section({});
