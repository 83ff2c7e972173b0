// Loaded into a measured process. It answers each message with the longest stall since the last one, and its memory.
import { monitorEventLoopDelay } from 'node:perf_hooks';

const delays = monitorEventLoopDelay({ resolution: 1 });
delays.enable();
process.on('message', () => {
  process.send?.({
    stallMs: Math.round(delays.max / 1e5) / 10,
    rssMb: Math.round(process.memoryUsage.rss() / 2 ** 20),
    peakMb: Math.round(process.resourceUsage().maxRSS / 1024),
  });
  delays.reset();
});
process.on('disconnect', () => process.exit());
