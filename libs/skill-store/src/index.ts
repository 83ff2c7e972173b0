export { SkillStore } from './skill-store.js';
