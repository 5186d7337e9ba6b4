import { useState } from "preact/hooks";
import { type Parameters, parsed, run, useCommand } from "../api";
import { COLOURS, colour, decimal, grouped, percent, sum, whole } from "../format";
import { StackedBars } from "../parts/chart";
import { Card, Choice, Empty, Figure, Notice, Table, Unread, type ViewProps } from "../parts/common";
import { setOptions } from "../route";

const REFRESH_SECONDS = 60;
const MOST_ROWS = 200;
const DAY_MS = 86_400_000;
const PERIODS: [string, string][] = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["this", "This month"],
  ["last", "Last month"],
  ["dates", "Between dates"],
];
const GROUPS = ["queue", "namespace", "flavor", "user", "job", "label"] as const;
const USES = { used: "#3b74e0", idle: "#22a06b", broken: "#d9453c", held: "#c99312", occupied: "#7f8794" };

type Item = Partial<
  Record<(typeof GROUPS)[number] | "day", string> & Record<`${string}ChipHours`, number>
> & {
  jobs: number;
  chipHours: number;
  cost: number | null;
  availabilityPercent: number | null;
};

interface Report {
  items: Item[];
  total: Item;
}

/** With those between, on which nothing was used. */
function daysOf(items: Item[]): string[] {
  const [first, last] = [Date.parse(items[0]?.day ?? ""), Date.parse(items.at(-1)?.day ?? "")];
  const length = (last - first) / DAY_MS + 1 || 0;
  return Array.from({ length }, (_, index) => new Date(first + index * DAY_MS).toISOString().slice(0, 10));
}

function DailyChart({
  asked,
  by,
  names,
}: {
  asked: Parameters;
  by: (typeof GROUPS)[number];
  names: string[];
}) {
  const daily =
    parsed<Report>(useCommand("usage", { ...asked, by: `day,${asked.by}` }, REFRESH_SECONDS))?.items ?? [];
  const labels = names.length > COLOURS ? [...names.slice(0, COLOURS - 1), "(others)"] : names;
  const cells = grouped(
    daily,
    (item) => `${item.day} ${labels.includes(item[by] ?? "") ? item[by] : "(others)"}`,
  );
  const days = daysOf(daily);
  const series = labels.map((label, index) => ({
    label,
    backgroundColor: colour(index),
    data: days.map((day) => sum(cells.get(`${day} ${label}`) ?? [], (item) => item.chipHours)),
  }));
  return <StackedBars title="Chip-hours" labels={days} series={series} />;
}

function FleetChart({ times }: { times: Parameters }) {
  const result = useCommand("usage", { ...times, fleet: "true", by: "day", output: "json" }, REFRESH_SECONDS);
  const report = parsed<Report>(result);
  const uses = Object.entries(USES).filter(([use]) => report?.total[`${use}ChipHours`]);
  const series = uses.map(([use, backgroundColor]) => ({
    label: use,
    backgroundColor,
    data: report?.items.map((item) => item[`${use}ChipHours`] ?? 0) ?? [],
  }));
  return (
    <Card title="What the fleet did">
      {!report && <Unread what="fleet's side" why={result?.notes} />}
      {report && !uses.length && <Empty title="Nothing is recorded for that time" />}
      <div class="figures">
        {uses.map(([use]) => (
          <Figure
            key={use}
            label={use}
            value={`${decimal((100 * (report?.total[`${use}ChipHours`] ?? 0)) / (report?.total.chipHours ?? 1))}%`}
          />
        ))}
      </div>
      {report && uses.length > 0 && (
        <StackedBars title="Chip-hours" labels={report.items.map((item) => item.day ?? "")} series={series} />
      )}
    </Card>
  );
}

const costOf = ({ cost, unpricedChipHours }: Item) =>
  cost === null ? "–" : `${unpricedChipHours ? "> " : ""}${decimal(cost)}`;

function Totals({ report, by }: { report: Report; by: (typeof GROUPS)[number] }) {
  return (
    <Table headings={[by, "Share", ">Chip-hours", ">Cost", ">Jobs", ">Availability"]}>
      {report.items.slice(0, MOST_ROWS).map((item, index) => (
        <tr key={item[by]}>
          <td>{item[by]}</td>
          <td class="gauge">
            <span class="meter">
              <span
                style={{
                  width: percent(item.chipHours, report.total.chipHours),
                  background: colour(Math.min(index, COLOURS - 1)),
                }}
              />
            </span>
          </td>
          <td class="number">{decimal(item.chipHours)}</td>
          <td class="number">{costOf(item)}</td>
          <td class="number">{whole(item.jobs)}</td>
          <td class="number">{item.availabilityPercent === null ? "–" : `${item.availabilityPercent}%`}</td>
        </tr>
      ))}
    </Table>
  );
}

function Field({ label, name, value }: { label: string; name: string; value?: string }) {
  const type = name === "label" ? ({ type: "text" } as const) : ({ type: "date" } as const);
  return (
    <label>
      {label}{" "}
      <input
        {...type}
        defaultValue={value}
        onChange={(event) => setOptions({ [name]: event.currentTarget.value })}
      />
    </label>
  );
}

/** Returns why it failed. */
async function download(asked: Parameters): Promise<string | undefined> {
  const result = await run("usage", { ...asked, output: "csv" });
  if (!result.ok) return result.notes;
  const href = URL.createObjectURL(new Blob([result.output], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "usage.csv" }).click();
  URL.revokeObjectURL(href);
}

export function UsageView({ live, route }: ViewProps) {
  const { period = "7d", since, until, label = "team" } = route.options;
  const by = GROUPS.find((group) => group === route.options.by) ?? "queue";
  const times =
    period === "dates" ? { since, until } : /^\d+[hd]$/.test(period) ? { since: period } : { month: period };
  const scope = live.scope ? { namespace: live.scope } : { "all-namespaces": "true" };
  const asked = { ...times, ...scope, by: by === "label" ? `label=${label}` : by, output: "json" };
  const result = useCommand("usage", asked, REFRESH_SECONDS);
  const report = parsed<Report>(result);
  const [failure, setFailure] = useState<string>();
  return (
    <>
      <section class="card" aria-label="Usage">
        <div class="bar">
          <Choice label="Period" name="period" value={period} choices={PERIODS} />
          {period === "dates" && <Field label="From" name="since" value={since} />}
          {period === "dates" && <Field label="Before" name="until" value={until} />}
          <Choice label="By" name="by" value={by} choices={GROUPS.map((group) => [group, group])} />
          {by === "label" && <Field label="Key" name="label" value={label} />}
          <span class="muted">Days are in UTC.</span>
          <button type="button" class="end" onClick={() => download(asked).then(setFailure)}>
            Download CSV
          </button>
        </div>
        {failure && <Notice bad>{failure}</Notice>}
        {report && result?.notes && <Notice>{result.notes}</Notice>}
        {!report && <Unread what="usage" why={result?.notes} />}
        {report?.items.length === 0 && <Empty title="No job ran in that time">Choose a longer period.</Empty>}
        {!!report?.items.length && (
          <>
            <div class="figures">
              <Figure value={decimal(report.total.chipHours)} label="chip-hours" />
              {report.total.cost !== null && <Figure value={costOf(report.total)} label="cost" />}
              <Figure value={whole(report.total.jobs)} label="jobs" />
            </div>
            <DailyChart asked={asked} by={by} names={report.items.map((item) => item[by] ?? "")} />
            <Totals report={report} by={by} />
            {report.items.length > MOST_ROWS && (
              <p class="muted">The CSV has all {whole(report.items.length)} rows.</p>
            )}
          </>
        )}
      </section>
      <FleetChart times={times} />
    </>
  );
}
