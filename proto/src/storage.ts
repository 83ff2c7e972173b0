export * from '../gen/hermes/v1/index_pb.js';
export * from '../gen/hermes/v1/store_pb.js';
export * from '../gen/hermes/v1/store_service_pb.js';
