import { objectStoreOf } from '@hermes/object-store';
import { shared } from '@hermes/platform';
import { SkillStore } from './skill-store.js';

export const skillStoreOf = shared((platform) => new SkillStore(objectStoreOf(platform)));
