export { buildBrief, countRunnersUp, type BriefInput } from './brief.js';
export { CatalogSize } from './catalog-size.js';
export { fitTurn, promptTokens } from './fit.js';
export { buildPrompt, pastTurnTokens, type PromptInput } from './prompt.js';
export { buildResidentIndex, buildWholeIndex, wholeCatalogLimit } from './resident-index.js';
export { partOf, shapeResult, summarise, withoutDisplay } from './results.js';
export { describeInFull, describeInOneLine, instructionsFor, oneSentence, refOf } from './skill-text.js';
export { countTokens } from './tokens.js';
export { functionName, nativeTool, TOOLS } from './tools.js';
