// What the plugin sends. Times are Unix milliseconds.

export interface Slice {
  key: string;
  state: string;
  band: string;
  zone?: string;
  block?: string;
  formed?: string[];
  degraded?: boolean;
  chips: number;
  hosts: number;
  readyHosts: number;
  holders?: string[];
  reason?: string;
  plan?: string;
  ends?: number;
  quarantinedUntil?: number;
}

export interface Job {
  key: string;
  phase: string;
  kind: string;
  shape?: string;
  chips?: number;
  queue?: string;
  labels?: string[];
  user?: string;
  created: number;
  rank: number;
  position?: number;
  reason?: string;
  message?: string;
  detail?: string;
  slices?: string[];
  reserved?: string[];
  from?: number;
  until?: number;
}

export interface Attempt {
  number: number;
  started: number;
  ready?: number;
  firstStep?: number;
  ended?: number;
  outcome: string;
  blame: "none" | "own" | "deliberate" | "cluster";
  slices?: string;
  message?: string;
}

export type Action = "suspend" | "resume" | "restart" | "delete";

export interface JobPage {
  key: string;
  advice?: string;
  urgent: boolean;
  facts?: [string, string][];
  attempts: Attempt[];
  actions: Action[];
  unsaved?: string;
  checkpointAt?: number;
  checkpointStep?: number;
  stepAt?: number;
  step?: number;
}

export interface Share {
  flavor: string;
  used: number;
  nominal?: number;
  borrowed?: number;
  offered?: number;
}

export interface Quota {
  name: string;
  depth: number;
  isQueue: boolean;
  admitted: number;
  waiting: number;
  note?: string;
  flavors: Share[];
}

export interface Idle {
  name: string;
  text: string;
  chips: number;
  slices: string[];
}

export interface Changes<T> {
  version: number;
  items: T[];
  keys?: string[];
}

export interface State {
  context?: string;
  namespace: string;
  scope?: string;
  trouble?: string;
  hidden: { tpuslices?: string; tpuqueues?: string; tpucohorts?: string; tpuslicejobs?: string };
  slices?: Changes<Slice>;
  jobs?: Changes<Job>;
  quotas?: Changes<Quota>;
  idle?: Idle[];
  job?: JobPage;
}
