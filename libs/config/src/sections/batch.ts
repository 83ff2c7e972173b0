import { section } from '../values.js';

export const batch = section({});
