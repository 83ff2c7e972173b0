export { createPlanner, type Planner, type PlannerOptions } from './planner.js';
