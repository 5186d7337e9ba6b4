import { useMemo, useState } from "preact/hooks";
import { parsed, type Result, run } from "../api";
import { Card, Empty, Notice, Table, Unread, type ViewProps } from "../parts/common";
import { FleetMap, Key, type Look } from "../parts/map";

const EXAMPLE = `apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: trial}
spec:
  accelerator: v5e
  topology: 4x4
  slices: 2
  template:
    spec:
      containers:
      - {name: train, image: example.com/train:1}
`;
const TONES: Record<string, string> = {
  starts: "good",
  preempted: "bad",
  refused: "bad",
  unchanged: "muted",
};
const TAKEN: Look = { colour: "#9a63d6", mark: "+" };
const LEFT: Look = { colour: "#e8892b", mark: "−" };

interface Change {
  namespace: string;
  name: string;
  outcome: string;
  slices: string[];
  ended?: string;
  reason?: string;
  message?: string;
}

function Outcomes({ changes }: { changes: Change[] }) {
  if (!changes.length) return <Empty title="No job would be affected" />;
  return (
    <Table headings={["Job", "Outcome", "Detail"]}>
      {changes.map(({ namespace, name, outcome, slices, ended, reason, message }) => (
        <tr key={`${namespace}/${name}`}>
          <td>
            {namespace}/{name}
          </td>
          <td>
            <span class={`badge ${TONES[outcome] ?? "warn"}`}>{outcome}</span>
          </td>
          <td class="prose">
            <div>{ended}</div>
            {reason ? (
              <>
                <b>{reason}</b> {message}
              </>
            ) : (
              slices.length > 0 && `on ${slices.join(", ")}`
            )}
          </td>
        </tr>
      ))}
    </Table>
  );
}

export function WhatIfView({ live }: ViewProps) {
  const [manifest, setManifest] = useState(sessionStorage.getItem("manifest") ?? EXAMPLE);
  const [result, setResult] = useState<Result>();
  const [isBusy, setBusy] = useState(false);
  const changes = useMemo(() => parsed<{ items: Change[] }>(result)?.items, [result]);
  const plan = async () => {
    sessionStorage.setItem("manifest", manifest);
    setBusy(true);
    setResult(await run("plan", {}, { body: manifest }));
    setBusy(false);
  };

  // A part of a slice is named after it, up to a slash.
  const looks = new Map<string | undefined, Look>();
  for (const { namespace, name } of changes?.filter((change) => change.ended) ?? [])
    for (const slice of live.jobs?.get(`${namespace}/${name}`)?.slices ?? [])
      looks.set(slice.split("/")[0], LEFT);
  for (const { slices } of changes?.filter((change) => change.outcome !== "unchanged") ?? [])
    for (const slice of slices) looks.set(slice.split("/")[0], TAKEN);

  return (
    <>
      <div class="halves">
        <Card title="Jobs or quotas, as YAML">
          <textarea
            aria-label="Manifest"
            rows={13}
            spellcheck={false}
            value={manifest}
            onInput={(event) => setManifest(event.currentTarget.value)}
            onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && plan()}
          />
          <div class="bar">
            <button type="button" class="primary" disabled={isBusy} onClick={plan}>
              {isBusy ? "Planning…" : "Plan"}
            </button>
            <span class="muted">
              Nothing is changed. Objects without a namespace go into {live.namespace}.
            </span>
          </div>
        </Card>
        <Card title="What would happen">
          {result?.notes && <Notice bad={!result.ok}>{result.notes}</Notice>}
          {changes && <Outcomes changes={changes} />}
          {!result && (
            <Empty title="Paste a manifest, and press Plan">
              You will see what would start, what would wait, and who would be preempted.
            </Empty>
          )}
        </Card>
      </div>
      <Card title="On the map">
        <div class="legend">
          <Key state="claimed" colour={TAKEN.colour} sign={TAKEN.mark} text="would get a new job" />
          <Key state="claimed" colour={LEFT.colour} sign={LEFT.mark} text="would lose its job" />
        </div>
        {live.slices ? (
          <FleetMap
            slices={live.slices}
            lookOf={(slice) => looks.get(slice.key) ?? { isDimmed: looks.size > 0 }}
          />
        ) : (
          <Unread what="slices" why={live.hidden.tpuslices} />
        )}
      </Card>
    </>
  );
}
