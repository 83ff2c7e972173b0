import type { Route } from './types.js';

export interface LabelledRequest {
  query: string;
  /** Empty when no skill applies. */
  expected: string[];
}

/** Shares are from 0 to 1, and NaN where no request counts toward them. */
export interface Evaluation<T> {
  /** In the order of the requests. */
  routes: Route[];
  /** Of the requests that expect a skill, the share with an expected skill in the first k. */
  hitAt(k: number): number;
  /** Of all expected skills, the share in the first k. */
  recallAt(k: number): number;
  /** Of the requests that expect a skill, the share that had one selected. */
  selectedHit: number;
  /** Of all requests, the share for which something was selected just when something was expected. */
  rightAboutApplying: number;
  meanSelected: number;
  /** The requests with no expected skill in the first k, and those that should have selected nothing. */
  missesAt(k: number): { request: T; route: Route }[];
}

/** Scores any way of routing on labelled requests. */
export async function evaluate<T extends LabelledRequest>(
  requests: T[],
  routeOf: (request: T) => Promise<Route> | Route,
): Promise<Evaluation<T>> {
  const results: { request: T; route: Route }[] = [];
  for (const request of requests) results.push({ request, route: await routeOf(request) });
  type Result = (typeof results)[number];
  const expecting = results.filter(({ request }) => request.expected.length > 0);
  const found = ({ request, route }: Result, k: number) =>
    route.ranked.slice(0, k).filter(({ id }) => request.expected.includes(id)).length;
  const total = (some: Result[], count: (result: Result) => number | boolean) =>
    some.reduce((sum, result) => sum + Number(count(result)), 0);

  return {
    routes: results.map(({ route }) => route),
    hitAt: (k) => total(expecting, (result) => found(result, k) > 0) / expecting.length,
    recallAt: (k) =>
      total(expecting, (result) => found(result, k)) /
      total(expecting, ({ request }) => new Set(request.expected).size),
    selectedHit:
      total(expecting, ({ request, route }) => route.selected.some((id) => request.expected.includes(id))) /
      expecting.length,
    rightAboutApplying:
      total(results, ({ request, route }) => request.expected.length > 0 === route.selected.length > 0) /
      results.length,
    meanSelected: total(results, ({ route }) => route.selected.length) / results.length,
    missesAt: (k) =>
      results.filter((result) =>
        result.request.expected.length > 0 ? found(result, k) === 0 : result.route.selected.length > 0,
      ),
  };
}
