import type { Reporter, TestModule } from 'vitest/node';

export const LEFT_OUT = 'left out for lack of';

/** Names the suites that this machine could not run. In CI, that fails the run. */
export default class LeftOutReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const suites = modules
      .flatMap((module) => [...module.children.allSuites()])
      .filter(({ name }) => name.includes(LEFT_OUT));
    if (suites.length === 0) return;
    const lines = suites.map(({ module, name }) => `  ${module.relativeModuleId}: ${name}`);
    console.error([`\nNOT TESTED: ${suites.length} suites were left out.`, ...lines].join('\n'));
    if (process.env.CI && process.env.CI !== 'false') {
      console.error('In CI, leaving a suite out is a failure.');
      process.exitCode = 1;
    }
  }
}
