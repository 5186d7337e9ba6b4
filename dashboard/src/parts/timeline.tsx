import type { ComponentChildren } from "preact";
import { clock, percent } from "../format";

const SHORT_MS = 600_000;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

export interface Span {
  from: number;
  until: number;
  /** Its class: a bar, or with `sign` a moment. */
  kind: string;
  title: string;
  sign?: string;
}

export interface Lane {
  key: string;
  label: ComponentChildren;
  spans: Span[];
}

export function Timeline({
  lanes,
  from,
  until,
  now,
}: {
  lanes: Lane[];
  from: number;
  until: number;
  now?: number;
}) {
  const at = (ms: number) => percent(Math.min(Math.max(ms, from), until) - from, until - from);
  return (
    <div class="timeline">
      {lanes.map(({ key, label, spans }) => (
        <div key={key} class="lane">
          <div class="label">{label}</div>
          <div class="track">
            {spans.map((span) => (
              <span
                key={span.kind}
                class={`${span.sign ? "moment" : "span"} ${span.kind}`}
                title={span.title}
                style={{ left: at(span.from), right: span.sign ? "auto" : `calc(100% - ${at(span.until)})` }}
              >
                {span.sign}
              </span>
            ))}
            {now && <span class="now" style={{ left: at(now) }} />}
          </div>
        </div>
      ))}
      <div class="lane">
        <div />
        <div class="ticks">
          {TICKS.map((share) => {
            const ms = from + share * (until - from);
            return <span key={share}>{ms === now ? "now" : clock(ms, until - from < SHORT_MS)}</span>;
          })}
        </div>
      </div>
    </div>
  );
}
