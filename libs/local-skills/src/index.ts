export { LocalSkills, type LocalChange } from './local-skills.js';
export { localSkillsOf } from './open.js';
