import { useMemo } from "preact/hooks";
import { parsed, useCommand } from "../api";
import { byName, clock, count, duration, grouped, inOrder, percent, whole } from "../format";
import { useNow } from "../live";
import { Card, Choice, Empty, JobLink, Notice, Scope, Table, Unread, type ViewProps } from "../parts/common";
import { type Lane, Timeline } from "../parts/timeline";
import { link } from "../route";
import type { Job, Quota, Share } from "../types";

const MOST_LANES = 40;
const MOST_IN_LINE = 10;
const MOST_LINES = 20;
const HOUR_MS = 3_600_000;

function Meter({ share }: { share: Share }) {
  const nominal = share.nominal ?? share.used;
  const all = Math.max(nominal, share.used);
  return (
    <span class="meter">
      <span style={{ width: percent(Math.min(share.used, nominal), all) }} />
      <span class="borrowed" style={{ width: percent(Math.max(share.used - nominal, 0), all) }} />
    </span>
  );
}

function QuotaRows({ quota }: { quota: Quota }) {
  const shares = quota.flavors.length
    ? quota.flavors.toSorted((a, b) => byName(a.flavor, b.flavor))
    : [undefined];
  return shares.map((share, index) => (
    <tr key={share?.flavor} class={index ? "continued" : undefined}>
      <td style={{ paddingLeft: `${0.5 + 1.25 * quota.depth}rem` }}>
        {!index &&
          (quota.isQueue ? (
            <a href={link("queues", { queue: quota.name })}>{quota.name}</a>
          ) : (
            <b>{quota.name}</b>
          ))}
        {!index && !quota.isQueue && <span class="muted"> cohort</span>}
        {!index && <div class="warn">{quota.note}</div>}
      </td>
      <td>{share?.flavor}</td>
      <td class="gauge">{share && <Meter share={share} />}</td>
      <td class="number">
        {share && `${whole(share.used)} / ${share.nominal === undefined ? "any" : whole(share.nominal)}`}
      </td>
      <td class="number">{share?.borrowed && whole(share.borrowed)}</td>
      <td class="number">{share?.offered && whole(share.offered)}</td>
      <td class="number">{!index && whole(quota.admitted)}</td>
      <td class="number">{!index && whole(quota.waiting)}</td>
    </tr>
  ));
}

interface LocalQuota {
  queues?: { name: string; notice?: string; flavors: Record<string, string | number | undefined>[] }[];
  slices?: { flavor: string; topology: string; free: number; total: number }[];
}

/** For someone who may read only a namespace. */
function OwnQueues({ why }: { why: string }) {
  const result = useCommand("queues", {}, 5);
  const own = parsed<{ items: LocalQuota[] }>(result)?.items[0];
  if (!own) return <Unread what="queues" why={result?.notes} />;
  return (
    <Card title="Your queues">
      <Notice>The tree of cohorts is not shown: {why}.</Notice>
      <Table headings={["Queue", "Flavor", ">Used", ">Quota", ">Available", "Notice"]}>
        {own.queues?.flatMap(({ name, notice, flavors }) =>
          (flavors.length ? flavors : [{}]).map((use) => (
            <tr key={`${name} ${use.flavor}`}>
              <td>{name}</td>
              <td>{use.flavor}</td>
              <td class="number">{use.usedChips}</td>
              <td class="number">{use.nominalQuota ?? "any"}</td>
              <td class="number">{use.availableChips ?? "any"}</td>
              <td class="prose">{notice}</td>
            </tr>
          )),
        )}
      </Table>
      <p class="muted">
        {own.slices
          ?.map((one) => `${one.flavor} ${one.topology}: ${one.free} of ${one.total} free`)
          .join(" · ")}
      </p>
    </Card>
  );
}

function laneOf(job: Job, now: number, end: number): Lane {
  const kind = job.slices ? "running" : job.reserved ? "reserved" : "expected";
  const until = job.until ? `until ${clock(job.until)} at the latest` : "without a time limit";
  const span = { from: job.from ?? now, until: job.until ?? end, title: `${kind}, ${until}` };
  const label = (
    <>
      <JobLink name={job.key} /> <span class="muted">{count(job.chips ?? 0, "chip")}</span>
    </>
  );
  return { key: job.key, label, spans: [{ ...span, kind: job.until ? kind : `${kind} open` }] };
}

function Schedule({ jobs }: { jobs: Job[] }) {
  const now = useNow();
  const timed = jobs.filter((job) => job.from || job.reserved);
  const shown = timed.toSorted((a, b) => (b.chips ?? 0) - (a.chips ?? 0)).slice(0, MOST_LANES);
  shown.sort((a, b) => (a.slices ? 0 : (a.from ?? 1)) - (b.slices ? 0 : (b.from ?? 1)));
  const ahead = Math.min(
    Math.max(HOUR_MS, ...shown.map((job) => (job.until ?? job.from ?? 0) - now)),
    72 * HOUR_MS,
  );
  const quarter = Math.ceil(ahead / 3 / 60_000) * 60_000;
  const legend = (
    <div class="legend">
      <span>
        <i class="span running" /> holds slices
      </span>
      <span>
        <i class="span reserved" /> has reserved them
      </span>
      <span>
        <i class="span expected" /> is expected to start
      </span>
    </div>
  );
  return (
    <Card title="What runs, and what comes next" tools={legend}>
      {shown.length ? (
        <Timeline
          lanes={shown.map((job) => laneOf(job, now, now + 3 * quarter))}
          from={now - quarter}
          until={now + 3 * quarter}
          now={now}
        />
      ) : (
        <Empty title="Nothing runs" />
      )}
      {timed.length > shown.length && (
        <p class="muted">
          These are the {MOST_LANES} largest of {whole(timed.length)}.
        </p>
      )}
    </Card>
  );
}

function Line({ queue, jobs }: { queue: string; jobs: Job[] }) {
  const now = useNow();
  return (
    <Card
      title={`Waiting in ${queue}`}
      tools={<a href={link("jobs", { queue, phase: "Queued" })}>{count(jobs.length, "job")}</a>}
    >
      <Table headings={[">Position", "Job", "Shape", "Estimated start", "Why it waits"]}>
        {jobs.slice(0, MOST_IN_LINE).map((job) => (
          <tr key={job.key}>
            <td class="number">{job.position}</td>
            <td>
              <JobLink name={job.key} />
            </td>
            <td>{job.shape}</td>
            <td>
              {job.from ? (
                `${clock(job.from)}, in ${duration(job.from - now)}`
              ) : (
                <span class="muted">unknown</span>
              )}
            </td>
            <td class="prose">
              <b>{job.reason}</b> {job.message}
            </td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

export function QueuesView({ live, route }: ViewProps) {
  const { queue } = route.options;
  const jobs = useMemo(
    () => inOrder([...(live.jobs?.values() ?? [])].filter((job) => !queue || job.queue === queue)),
    [live.jobs, queue],
  );
  const lines = [
    ...grouped(
      jobs.filter((job) => job.phase === "Queued"),
      (job) => job.queue ?? "no queue",
    ),
  ];
  const names =
    live.quotas?.filter((one) => one.isQueue).map(({ name }): [string, string] => [name, name]) ?? [];
  return (
    <>
      <Scope live={live} />
      {live.hidden.tpuqueues ? (
        <OwnQueues why={live.hidden.tpuqueues} />
      ) : (
        <Card
          title="Quotas, in chips"
          tools={
            <Choice label="Jobs of" name="queue" value={queue} choices={[["", "All queues"], ...names]} />
          }
        >
          {live.hidden.tpucohorts && (
            <Notice>Cohorts' own quotas are left out: {live.hidden.tpucohorts}.</Notice>
          )}
          {!live.quotas && <Unread what="queues" />}
          {live.quotas?.length === 0 && (
            <Empty title="There are no queues">No job can start until a TpuQueue is created.</Empty>
          )}
          {!!live.quotas?.length && (
            <Table
              headings={[
                "Queue",
                "Flavor",
                "Use",
                ">Used / quota",
                ">Borrows",
                ">Can lend",
                ">Admitted",
                ">Waiting",
              ]}
            >
              {live.quotas.map((quota) => (
                <QuotaRows key={`${quota.isQueue} ${quota.name}`} quota={quota} />
              ))}
            </Table>
          )}
        </Card>
      )}
      {live.jobs ? <Schedule jobs={jobs} /> : <Unread what="jobs" why={live.hidden.tpuslicejobs} />}
      {lines.slice(0, MOST_LINES).map(([name, waiting]) => (
        <Line key={name} queue={name} jobs={waiting} />
      ))}
      {lines.length > MOST_LINES && (
        <p class="muted">Jobs wait in {count(lines.length, "queue")}. Choose one above.</p>
      )}
    </>
  );
}
