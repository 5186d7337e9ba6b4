// The page's copy of what the plugin watches. It asks for the changes a few times a second.
import { useEffect, useState } from "preact/hooks";
import { ask, explain, token } from "./api";
import { currentRoute } from "./route";
import type { Changes, Idle, Job, JobPage, Quota, Slice, State } from "./types";

const PAUSE_MS = 250;
const TIMEOUT_MS = 10_000;

export interface Live extends Pick<State, "context" | "scope" | "hidden" | "trouble"> {
  namespace?: string;
  /** Each is absent until it has been read. */
  slices?: Map<string, Slice>;
  jobs?: Map<string, Job>;
  quotas?: Quota[];
  idle?: Idle[];
  job?: JobPage;
  /** Why the plugin does not answer. */
  lost?: string;
}

function merge<T extends { key: string }>(old: Map<string, T> | undefined, changes?: Changes<T>) {
  if (!changes) return old;
  const kept = changes.keys && new Set(changes.keys);
  const merged = new Map(kept ? [...(old ?? [])].filter(([key]) => kept.has(key)) : old);
  for (const item of changes.items) merged.set(item.key, item);
  return merged;
}

async function follow(show: (live: Live) => void): Promise<never> {
  let live: Live = { hidden: {} };
  let versions = { slices: 0, jobs: 0, quotas: 0 };
  let [run, last] = [token(), ""];
  for (;;) {
    if (run !== token())
      [run, last, versions, live] = [token(), "", { slices: 0, jobs: 0, quotas: 0 }, { hidden: {} }];
    const { view, rest } = currentRoute();
    const awaitsMap = !live.slices && !live.hidden.tpuslices && !live.trouble;
    const asked = {
      ...versions,
      jobs: awaitsMap ? undefined : versions.jobs,
      job: view === "jobs" ? rest : "",
    };
    try {
      const text = await (await ask("state", asked, { signal: AbortSignal.timeout(TIMEOUT_MS) })).text();
      if (text !== last) {
        const state: State = JSON.parse(text);
        for (const part of ["slices", "jobs", "quotas"] as const)
          versions[part] = state[part]?.version ?? versions[part];
        live = {
          ...state,
          slices: merge(live.slices, state.slices),
          jobs: merge(live.jobs, state.jobs),
          quotas: state.quotas?.items ?? live.quotas,
          idle: state.idle ?? live.idle,
        };
        show(live);
      }
      last = text;
    } catch (error) {
      last = "";
      show({ ...live, lost: explain(error) });
    }
    await new Promise((wake) => setTimeout(wake, PAUSE_MS));
  }
}

// It starts before the first drawing, so that the two overlap.
let latest: Live = { hidden: {} };
let listener: (live: Live) => void = () => {};

export function startFollowing(): void {
  follow((live) => {
    latest = live;
    listener(live);
  });
}

export function useLive(): Live {
  const [, setLive] = useState(latest);
  listener = setLive;
  return latest;
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}
