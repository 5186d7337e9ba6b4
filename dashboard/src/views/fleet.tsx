import { useMemo } from "preact/hooks";
import { parsed, useCommand } from "../api";
import { byName, clock, colour, count, percent, sum, whole } from "../format";
import {
  Card,
  Choice,
  Empty,
  Facts,
  Figure,
  JobLink,
  Phase,
  Table,
  Unread,
  type ViewProps,
} from "../parts/common";
import { FleetMap, Key } from "../parts/map";
import { setOptions } from "../route";
import type { Idle, Slice } from "../types";

const STATES = ["claimed", "free", "unhealthy", "quarantined", "held", "occupied"];
const MOST_TROUBLES = 50;

function IdleChips({ idle, slices, chosen }: { idle: Idle[]; slices: Slice[]; chosen?: string }) {
  const all = sum(slices, (slice) => slice.chips);
  const chips = sum(idle, (cause) => cause.chips);
  const causes = idle.toSorted((a, b) => b.chips - a.chips);
  return (
    <section class="card lead" aria-label="Idle chips">
      <div>
        <Figure value={whole(chips)} label={`of ${count(all, "chip")} are idle`} />
        <p class="muted">
          {whole(all ? (100 * (all - chips)) / all : 0)}% at work · {count(slices.length, "slice")} ·{" "}
          {count(
            sum(slices, (slice) => slice.hosts),
            "host",
          )}
        </p>
      </div>
      <div class="causes">
        {causes.map(({ name, text, chips: some, slices: names }) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === chosen}
            title={`Show its ${count(names.length, "slice")} on the map`}
            onClick={() => setOptions({ idle: name === chosen ? undefined : name })}
          >
            <b>{whole(some)}</b>
            <span class="meter">
              <span class={name} style={{ width: percent(some, causes[0]?.chips ?? 0) }} />
            </span>
            {text}
          </button>
        ))}
        {!causes.length && <p>Every chip is at work.</p>}
      </div>
    </section>
  );
}

function SlicePanel({ slice, idle }: { slice: Slice; idle?: Idle }) {
  const result = useCommand("hosts", { name: slice.key }, 30, `${slice.readyHosts} ${slice.reason}`);
  const hosts = parsed<{ items: { host: string; state: string; chips: number }[] }>(result)?.items;
  const close = (
    <button type="button" onClick={() => setOptions({ slice: undefined })}>
      Close
    </button>
  );
  return (
    <aside>
      <Card title={slice.key} tools={close}>
        <Facts
          facts={[
            ["State", slice.degraded ? `${slice.state}, degraded` : slice.state],
            ["Reason", slice.reason],
            ["Idle", idle?.text],
            [
              "Held by",
              slice.holders?.map((name) => (
                <div key={name}>
                  <JobLink name={name} />
                </div>
              )),
            ],
            ["Planned", slice.plan],
            ["Usable until", slice.ends && clock(slice.ends)],
            ["Quarantine", slice.quarantinedUntil && `until ${clock(slice.quarantinedUntil)}`],
            ["Hardware", `${slice.band} · ${count(slice.chips, "chip")}`],
            ["Zone", slice.zone],
            ["Block", slice.block],
            ["Part of", slice.formed?.join(", ")],
            ["Hosts", `${slice.readyHosts} of ${slice.hosts} ready`],
          ]}
        />
        {hosts ? (
          <Table headings={["Host", "State", ">Chips"]}>
            {hosts.map(({ host, state, chips }) => (
              <tr key={host}>
                <td>{host}</td>
                <td>
                  <Phase phase={state} />
                </td>
                <td class="number">{chips}</td>
              </tr>
            ))}
          </Table>
        ) : (
          <p class="muted">{result?.notes}</p>
        )}
      </Card>
    </aside>
  );
}

function Troubles({ slices }: { slices: Slice[] }) {
  const troubled = slices.filter((slice) => slice.reason || slice.ends).sort((a, b) => byName(a.key, b.key));
  if (!troubled.length) return null;
  return (
    <Card title="Faults, holds and coming maintenance">
      <Table headings={["Slice", "State", "Why"]}>
        {troubled.slice(0, MOST_TROUBLES).map((slice) => (
          <tr key={slice.key}>
            <td>
              <button type="button" class="plain" onClick={() => setOptions({ slice: slice.key })}>
                {slice.key}
              </button>
            </td>
            <td>{slice.state}</td>
            <td class="prose">{slice.reason ?? slice.plan ?? `usable until ${clock(slice.ends ?? 0)}`}</td>
          </tr>
        ))}
      </Table>
      {troubled.length > MOST_TROUBLES && (
        <p class="muted">and {whole(troubled.length - MOST_TROUBLES)} more</p>
      )}
    </Card>
  );
}

export function FleetView({ live, route }: ViewProps) {
  const { slice: selected, idle: cause, colour: by } = route.options;
  const slices = useMemo(() => [...(live.slices?.values() ?? [])], [live.slices]);
  if (!live.slices) return <Unread what="slices" why={live.hidden.tpuslices} />;
  if (!slices.length)
    return (
      <Empty title="There are no slices">
        If the cluster has TPU nodes, <code>kubectl tpu doctor</code> says why they are not here.
      </Empty>
    );

  const queueOf = (slice: Slice) =>
    by === "queue" ? live.jobs?.get(slice.holders?.[0] ?? "")?.queue : undefined;
  const queues = [...new Set(slices.flatMap((slice) => queueOf(slice) ?? []))].sort(byName);
  const shown = new Set(live.idle?.find(({ name }) => name === cause)?.slices);
  const lookOf = (slice: Slice) => {
    const index = queues.indexOf(queueOf(slice) ?? "");
    const isDimmed = shown.size > 0 && !shown.has(slice.key);
    return index < 0 ? { isDimmed } : { isDimmed, colour: colour(index), mark: String(index + 1) };
  };
  const chosen = live.slices.get(selected ?? "");
  return (
    <>
      <IdleChips idle={live.idle ?? []} slices={slices} chosen={cause} />
      <div class="beside">
        <Card
          title="Slices"
          tools={
            <Choice
              label="Colour by"
              name="colour"
              value={by}
              choices={[
                ["", "State"],
                ["queue", "Queue"],
              ]}
            />
          }
        >
          <div class="legend">
            {queues.map((queue, index) => (
              <Key key={queue} state="claimed" colour={colour(index)} sign={String(index + 1)} text={queue} />
            ))}
            {STATES.slice(queues.length ? 1 : 0).map((state) => (
              <Key key={state} state={state} />
            ))}
            <Key state="free" sign="!" text="maintenance ahead" />
            {slices.some((slice) => slice.degraded) && <Key state="free" sign="◇" text="degraded" />}
            <span class="muted">A cell is a host, and black if it is not ready.</span>
          </div>
          <FleetMap
            slices={live.slices}
            lookOf={lookOf}
            selected={selected}
            onSelect={(slice) => setOptions({ slice })}
          />
        </Card>
        {chosen && (
          <SlicePanel slice={chosen} idle={live.idle?.find((one) => one.slices.includes(chosen.key))} />
        )}
      </div>
      <Troubles slices={slices} />
    </>
  );
}
