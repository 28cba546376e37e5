import { type CourierServices, sendNotices } from "./courier.ts";
import { announceEndings } from "./endings.ts";
import { Scheduler, type SchedulerServices } from "./scheduler.ts";

const TICK_MS = 1000;

interface Services extends SchedulerServices, CourierServices {
  /** Repeats a chore until the process stops. */
  every(name: string, ms: number, chore: (signal: AbortSignal) => Promise<unknown>): void;
}

/** Apart, so that a slow receiver never delays a due time. */
export function startScheduler(services: Services): void {
  const { queue, logger, every } = services;
  const scheduler = new Scheduler(services);
  every("schedules", TICK_MS, (signal) => scheduler.tick(new Date(), signal));
  every("notices", TICK_MS, async (signal) => {
    await announceEndings(queue, logger, new Date());
    await sendNotices(services, () => new Date(), signal);
  });
}
