import { join } from 'node:path';
import { shared } from '@hermes/platform';
import { BUILT_IN_FILE_SKILLS, STARTER_SKILLS_FOLDER } from '@hermes/starter-skills';
import { LocalSkills } from './local-skills.js';

/** The user's paths come first, so that their skills keep their names. */
export const localSkillsOf = shared(({ config, skills: given, stays, dataDir, logger }) => {
  const { root_dir: rootDir } = config.skills;
  const fileSkills = BUILT_IN_FILE_SKILLS.map((name) => join(STARTER_SKILLS_FOLDER, name));
  const paths = [
    ...given,
    ...(rootDir ? [rootDir] : []),
    ...(given.length > 0 ? fileSkills : [STARTER_SKILLS_FOLDER]),
  ];
  return new LocalSkills({
    paths,
    watch: stays,
    cacheFile: join(dataDir, 'parsed-skills.json'),
    onError: (err) => logger.warn({ err }, 'Local skills may be out of date'),
  });
});
