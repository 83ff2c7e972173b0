export { LocalSkills, type LocalChange } from './local-skills.js';
export { scanPath, type Candidate } from './scan.js';
export { localSkillsOf } from './open.js';
