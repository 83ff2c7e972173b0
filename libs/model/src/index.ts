export { connectModel, modelOf } from './connect.js';
export type { ChatMessage, ChatRequest, Model, ModelReply, ToolDefinition } from './types.js';
