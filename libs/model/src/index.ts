export { connectModel, modelOf } from './connect.js';
export { isContextTooLong } from './failure.js';
export { ReplyBuilder, type Chunk } from './reply-builder.js';
export type { ChatMessage, ChatRequest, Model, ModelReply, ToolDefinition } from './types.js';
