export * from '../gen/hermes/v1/caller_pb.js';
export * from '../gen/hermes/v1/skill_pb.js';
export * from './storage.js';
