export { checkArguments, schemaProblem, type JsonSchema } from './arguments.js';
export { skillAsJson } from './as-json.js';
export { readCatalog } from './catalog.js';
export { isLitter, listSkillFiles, readSkillFolder } from './folder.js';
export { isFiller, isRecord, JsonError, parseJson, splitJson } from './json.js';
export { sizeProblem } from './limits.js';
export { NEED_FORMS, NEED_NAMES } from './needs.js';
export { checkAgentSkillsFormat } from './strict.js';
export {
  hashOf,
  isSafePath,
  LARGE_ASSET_BYTES,
  packSkill,
  verifyPackage,
  withoutLargeAssets,
} from './package.js';
export { isManifestName, parseSkill } from './parse.js';
export { looseKey, nameAmong, numberReadings, readFlag, readNumber, withKeysAmong } from './spellings.js';
export { decoderFor, decodeText, readTextFile, unfenced, withPlainIndents } from './text.js';
export { compileTrigger, matchTriggers } from './trigger.js';
export { formatWarning, SkillError, warning } from './warning.js';
