import { useState } from "preact/hooks";
import { named, parsed, type Result, useCommand } from "../api";
import { clock, duration, grouped } from "../format";
import { useNow } from "../live";
import { Actions } from "../parts/actions";
import { Card, Choice, Empty, Facts, Notice, Phase, Table, Unread, type ViewProps } from "../parts/common";
import { KeptLog, LiveLog } from "../parts/logs";
import { type Span, Timeline } from "../parts/timeline";
import { link } from "../route";
import type { Attempt, Job, JobPage } from "../types";

const TONES = { none: "good", own: "bad", deliberate: "info", cluster: "warn" };

interface Worker {
  worker: string;
  slice?: string;
  host?: string;
  pod: string;
  state: string;
}

function spansOf(attempt: Attempt, page: JobPage, now: number): Span[] {
  const { started, ready, ended = now } = attempt;
  const moment = (kind: string, sign: string, title: string, at = 0): Span[] =>
    at >= started && at <= ended + 1000
      ? [{ kind, sign, from: at, until: at, title: `${title}, ${clock(at)}` }]
      : [];
  return [
    { kind: "expected", from: started, until: ready ?? ended, title: "starting" },
    ...(ready ? [{ kind: "running", from: ready, until: ended, title: "running" }] : []),
    ...moment("first", "▸", "first step", attempt.firstStep),
    ...moment("latest", "▸", `step ${page.step ?? 0}`, page.stepAt),
    ...moment("saved", "◆", `checkpoint of step ${page.checkpointStep ?? "unknown"}`, page.checkpointAt),
    ...moment(TONES[attempt.blame], attempt.blame === "none" ? "✓" : "✕", attempt.outcome, attempt.ended),
  ];
}

function Attempts({ page }: { page: JobPage }) {
  const now = Math.max(useNow(), page.stepAt ?? 0);
  const [first, last] = [page.attempts[0], page.attempts.at(-1)];
  if (!first || !last) return null;
  const lanes = page.attempts.map((attempt) => ({
    key: String(attempt.number),
    label: `Attempt ${attempt.number}`,
    spans: spansOf(attempt, page, now),
  }));
  const legend = (
    <div class="legend">
      <span>
        <i class="span expected" /> starting
      </span>
      <span>
        <i class="span running" /> running
      </span>
      <span>▸ first and latest step</span>
      <span>◆ last checkpoint</span>
    </div>
  );
  return (
    <Card title="Attempts" tools={legend}>
      <Timeline
        lanes={lanes}
        from={first.started}
        until={last.ended ?? now}
        now={last.ended ? undefined : now}
      />
      <Table headings={[">#", "Began", "Lasted", "Outcome", "Slices", "Why it ended"]}>
        {page.attempts.toReversed().map((attempt) => (
          <tr key={attempt.number}>
            <td class="number">{attempt.number}</td>
            <td>{clock(attempt.started)}</td>
            <td>{duration((attempt.ended ?? now) - attempt.started)}</td>
            <td>
              <span class={`badge ${TONES[attempt.blame]}`}>{attempt.outcome}</span>
            </td>
            <td>{attempt.slices}</td>
            <td class="prose">{attempt.message}</td>
          </tr>
        ))}
      </Table>
    </Card>
  );
}

function Workers({ job, workers, notes }: { job: Job; workers: Worker[]; notes?: string }) {
  return (
    <Card title="Workers">
      {notes && <Notice>{notes}</Notice>}
      {!workers.length && !notes && <Empty title="It has no pods now" />}
      <div class="workers">
        {[...grouped(workers, (one) => one.slice ?? "")].map(([slice, members]) => (
          <div key={slice}>
            <h3>
              {job.slices?.includes(slice) ? (
                <a href={link("fleet", { slice })}>{slice}</a>
              ) : (
                slice || "Without a slice"
              )}
            </h3>
            {members.map(({ worker, host, pod, state }) => (
              <a key={pod} href={link(`jobs/${job.key}`, { worker })} title={`Show the log of pod ${pod}`}>
                <b>{worker}</b> <span>{host ?? "no host yet"}</span> <Phase phase={state} />
              </a>
            ))}
          </div>
        ))}
      </div>
    </Card>
  );
}

function Details({ job, page, worker }: { job: Job; page: JobPage; worker?: string }) {
  const [outcome, setOutcome] = useState<Result>();
  const result = useCommand("workers", named(job.key), 5, `${job.phase} ${page.attempts.length}`);
  const workers = parsed<{ workers: Worker[] }>(result)?.workers ?? [];
  const crashed = page.attempts.findLast((attempt) => attempt.blame === "own");
  const choices = workers.map((one): [string, string] => [one.worker, one.worker]);
  return (
    <>
      <div class="bar">
        <h1>{job.key}</h1>
        <Phase phase={job.phase} />
        <Actions job={job} page={page} onResult={setOutcome} />
      </div>
      {outcome && !outcome.ok && <Notice bad>{outcome.notes}</Notice>}
      {(job.reason || page.advice) && (
        <Notice bad={page.urgent || job.phase === "Failed"}>
          <b>{job.reason}</b> {job.message} <span class="advice">{page.advice}</span>
        </Notice>
      )}
      <div class="halves">
        <Card title="Summary">
          <Facts facts={[...(page.facts ?? []), ["User", job.user], ["Labels", job.labels?.join(", ")]]} />
        </Card>
        <Workers job={job} workers={workers} notes={result?.notes} />
      </div>
      <Attempts page={page} />
      {page.attempts.length > 0 && (
        <Card
          title="Log"
          tools={<Choice label="Worker" name="worker" value={worker} choices={[["", "First"], ...choices]} />}
        >
          <LiveLog job={job.key} worker={worker} isFinished={job.phase === "Failed"} />
        </Card>
      )}
      {crashed && <KeptLog job={job.key} attempt={crashed.number} />}
    </>
  );
}

export function JobView({ live, route }: ViewProps) {
  const job = live.jobs?.get(route.rest);
  if (live.jobs && !job)
    return (
      <Empty title={`There is no job ${route.rest}`}>
        It may have been deleted{live.scope && `, or be outside namespace ${live.scope}`}. What it used is
        under <a href={link("usage", { by: "job" })}>Usage</a>.
      </Empty>
    );
  if (!job || live.job?.key !== job.key) return <Unread what="job" why={live.hidden.tpuslicejobs} />;
  return <Details job={job} page={live.job} worker={route.options.worker} />;
}
