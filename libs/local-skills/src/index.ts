export { findSkills, type FoundSkill } from './find-skills.js';
export { LocalSkills, type LocalChange } from './local-skills.js';
export { localSkillsOf } from './open.js';
