import { useMemo, useState } from "preact/hooks";
import { byName, count, duration, inOrder, whole } from "../format";
import { useNow } from "../live";
import { Choice, Empty, JobLink, Phase, Scope, Unread, type ViewProps } from "../parts/common";
import { currentRoute, link, setOptions } from "../route";
import type { Job } from "../types";

const ROW_PIXELS = 40;
const SPARE_ROWS = 10;

const FILTERS: [name: string, label: string, valueOf: (job: Job) => string | undefined][] = [
  ["phase", "Phase", (job) => job.phase],
  ["queue", "Queue", (job) => job.queue],
  ["namespace", "Namespace", (job) => job.key.split("/")[0]],
  ["kind", "Kind", (job) => job.kind],
];

const textOf = (job: Job) =>
  [job.key, job.shape, job.user, job.reason, job.labels, job.slices].join(" ").toLowerCase();

/** Only the rows in view exist. */
function JobTable({ jobs }: { jobs: Job[] }) {
  const [top, setTop] = useState(0);
  const now = useNow();
  const rows = Math.ceil(innerHeight / ROW_PIXELS) + 2 * SPARE_ROWS;
  const first = Math.max(Math.min(top - SPARE_ROWS, jobs.length - rows), 0);
  const shown = jobs.slice(first, first + rows);
  return (
    <div class="jobs" onScroll={(event) => setTop(Math.floor(event.currentTarget.scrollTop / ROW_PIXELS))}>
      <table aria-rowcount={jobs.length + 1}>
        <thead>
          <tr>
            {["Job", "Phase", "Kind", "Shape", "Queue", "Age", "Detail"].map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr style={{ height: `${first * ROW_PIXELS}px` }} />
          {shown.map((job, index) => (
            <tr key={job.key} aria-rowindex={first + index + 2} style={{ height: `${ROW_PIXELS}px` }}>
              <td>
                <JobLink name={job.key} />
              </td>
              <td>
                <Phase phase={job.phase} />
              </td>
              <td>{job.kind}</td>
              <td>{job.shape}</td>
              <td>{job.queue}</td>
              <td>{duration(now - job.created)}</td>
              <td title={job.message}>{job.detail}</td>
            </tr>
          ))}
          <tr style={{ height: `${(jobs.length - first - shown.length) * ROW_PIXELS}px` }} />
        </tbody>
      </table>
    </div>
  );
}

export function JobsView({ live, route: { options } }: ViewProps) {
  const all = useMemo(() => inOrder(live.jobs?.values() ?? []), [live.jobs]);
  const values = useMemo(
    () => FILTERS.map(([, , of]) => [...new Set(all.flatMap((job) => of(job) ?? []))].sort(byName)),
    [all],
  );
  const jobs = useMemo(() => {
    const words = options.search?.toLowerCase().split(" ") ?? [];
    const passes = (job: Job) => FILTERS.every(([name, , of]) => !options[name] || options[name] === of(job));
    return all.filter((job) => passes(job) && words.every((word) => textOf(job).includes(word)));
  }, [all, options]);
  if (!live.jobs) return <Unread what="jobs" why={live.hidden.tpuslicejobs} />;
  return (
    <>
      <Scope live={live} />
      <section class="card" aria-label="Jobs">
        <div class="bar">
          <input
            type="search"
            aria-label="Search"
            placeholder="Name, user, label or slice  ( / )"
            value={currentRoute().options.search ?? ""}
            onInput={(event) => setOptions({ search: event.currentTarget.value })}
          />
          {FILTERS.map(([name, label], index) => (
            <Choice
              key={name}
              label={label}
              name={name}
              value={options[name]}
              choices={[["", "All"], ...(values[index] ?? []).map((one): [string, string] => [one, one])]}
            />
          ))}
          <span class="muted end" role="status">
            {jobs.length < all.length && `${whole(jobs.length)} of `}
            {count(all.length, "job")}
          </span>
        </div>
        {jobs.length > 0 && <JobTable jobs={jobs} />}
        {!jobs.length && all.length > 0 && (
          <Empty title="No job matches">
            <a href={link("jobs")}>Show all</a>
          </Empty>
        )}
        {!all.length && (
          <Empty title="There are no jobs">
            <code>kubectl tpu submit NAME --accelerator v5e-16 --image IMAGE</code> starts one.
          </Empty>
        )}
      </section>
    </>
  );
}
