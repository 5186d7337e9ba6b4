// Every slice as a tile, with a cell for each host. The cells are a background, since a fleet has too many for elements.
import type { ComponentChildren } from "preact";
import { memo } from "preact/compat";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { byName, count, grouped, whole } from "../format";
import { link } from "../route";
import type { Slice } from "../types";

const MOST_NAMED = 64;
const MOST_MEDIUM = 640;
const LEAST_SIDE = 13;
const GAP = 4;
const SPARE_PIXELS = 600;
const SETTLE_MS = 300;
const MARKS: Record<string, string> = {
  unhealthy: "✕",
  quarantined: "q",
  held: "h",
  occupied: "o",
  new: "?",
};

export interface Look {
  colour?: string;
  mark?: string;
  isDimmed?: boolean;
}

interface TileProps extends Look {
  slice: Slice;
  isNamed: boolean;
  isSelected: boolean;
  isFirst: boolean;
}

function gridOf(hosts: number) {
  const columns = 2 ** Math.ceil(Math.log2(Math.max(hosts, 1)) / 2);
  return { columns, rows: Math.ceil(Math.max(hosts, 1) / columns) };
}

const Tile = memo(({ slice, colour, mark, isDimmed, isNamed, isSelected, isFirst }: TileProps) => {
  const { columns } = gridOf(slice.hosts);
  const down = slice.hosts - slice.readyHosts;
  const sign = mark ?? MARKS[slice.state] ?? (slice.degraded ? "◇" : slice.ends ? "!" : "");
  const words = [slice.key, slice.state, slice.holders?.join(", "), slice.reason ?? slice.plan];
  return (
    <a
      class={`tile ${slice.state}${isDimmed ? " dimmed" : ""}`}
      href={link("fleet", { slice: slice.key })}
      title={words.filter(Boolean).join(" · ")}
      tabIndex={isFirst ? 0 : -1}
      aria-current={isSelected || undefined}
      data-slice={slice.key}
      style={{ "--own": colour }}
    >
      <span class="hosts" data-sign={sign}>
        {down > 0 && <i style={{ "--down": down % columns, "--down-rows": Math.floor(down / columns) }} />}
      </span>
      {isNamed && (
        <span class="words">
          <b>{slice.key}</b>
          {slice.holders?.map((key) => key.split("/")[1]).join(", ") ?? slice.state}
        </span>
      )}
    </a>
  );
});

/** Tab stops once in each row of the map, and the arrow keys reach the rest. */
function move(event: KeyboardEvent) {
  const tiles = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(".tile")];
  const from = event.target as HTMLElement;
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step) return;
  const start = from.getBoundingClientRect();
  const isBeyond = (tile: HTMLElement) => {
    const box = tile.getBoundingClientRect();
    return step * (box.top - start.top) > 1 && (step > 0 ? box.right > start.left : box.left < start.right);
  };
  const ahead =
    step > 0 ? tiles.slice(tiles.indexOf(from) + 1) : tiles.slice(0, tiles.indexOf(from)).reverse();
  ((/Up|Down/.test(event.key) && ahead.find(isBeyond)) || ahead[0])?.focus();
  event.preventDefault();
}

interface TilesProps {
  slices: Slice[];
  cell: number;
  isNamed: boolean;
  draw: (slice: Slice, index: number) => ComponentChildren;
}

/** Slices of one shape. Unless they are few and named, only the rows in view exist. */
function Tiles({ slices, cell, isNamed, draw }: TilesProps) {
  const box = useRef<HTMLDivElement>(null);
  const [[across, first, last], setView] = useState<[number, number, number]>([1, 0, 0]);
  const { columns, rows } = gridOf(slices[0]?.hosts ?? 1);
  const side = Math.max(cell, Math.ceil(LEAST_SIDE / rows));
  const [width, height] = [columns * side - 1 + GAP, rows * side - 1 + GAP];
  const lines = Math.ceil(slices.length / across);
  // The first drawing is of what shows. Then come rows to spare, a screenful at a time, so that scrolling seldom draws.
  const [spare, setSpare] = useState(0);
  useLayoutEffect(() => {
    const timer = setTimeout(() => setSpare(SPARE_PIXELS), SETTLE_MS);
    return () => clearTimeout(timer);
  }, []);
  const measure = () => {
    const place = box.current?.getBoundingClientRect();
    if (!place || isNamed) return;
    const step = spare || 1;
    const top = Math.floor((-place.top - spare) / step) * step;
    const bottom = Math.ceil((innerHeight - place.top + spare) / step) * step;
    const lineAt = (pixels: number) => Math.min(Math.max(Math.floor(pixels / height), 0), lines);
    const view = [Math.max(Math.floor(place.width / width), 1), lineAt(top), lineAt(bottom + height)];
    setView((old) => (old.join() === view.join() ? old : (view as typeof old)));
  };
  useLayoutEffect(() => {
    measure();
    const stop = new AbortController();
    for (const event of ["scroll", "resize"]) addEventListener(event, measure, { signal: stop.signal });
    return () => stop.abort();
  });
  const inView = {
    height: `${lines * height}px`,
    paddingTop: `${first * height}px`,
    gap: `${GAP}px`,
    gridTemplateColumns: `repeat(${across}, max-content)`,
  };
  return (
    <div
      ref={box}
      class="tiles"
      style={{ "--columns": columns, "--rows": rows, "--side": `${side}px`, ...(isNamed ? {} : inView) }}
    >
      {(isNamed ? slices : slices.slice(first * across, last * across)).map(draw)}
    </div>
  );
}

const sorted = <T,>(groups: Map<string, T>) => [...groups].sort(([a], [b]) => byName(a, b));

interface MapProps {
  slices: Map<string, Slice>;
  lookOf: (slice: Slice) => Look;
  selected?: string;
  onSelect?: (name: string) => void;
}

export function FleetMap({ slices, lookOf, selected, onSelect }: MapProps) {
  const zones = useMemo(() => {
    const all = [...slices.values()].sort((a, b) => byName(a.key, b.key));
    const bandOf = (slice: Slice) =>
      slice.block ? `${slice.band} cubes · block ${slice.block}` : slice.band;
    const byZone = sorted(grouped(all, (slice) => slice.zone ?? "No zone"));
    return byZone.map(([zone, members]) => [zone, sorted(grouped(members, bandOf))] as const);
  }, [slices]);
  const isNamed = slices.size <= MOST_NAMED;
  const cell = isNamed ? 13 : slices.size <= MOST_MEDIUM ? 7 : 5;
  const draw = (slice: Slice, index: number) => (
    <Tile
      key={slice.key}
      slice={slice}
      {...lookOf(slice)}
      isNamed={isNamed}
      isSelected={slice.key === selected}
      isFirst={index === 0}
    />
  );
  const select = (event: MouseEvent) => {
    const name = (event.target as Element).closest<HTMLElement>(".tile")?.dataset.slice;
    if (!name || !onSelect || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    onSelect(name);
  };
  return (
    <nav class={isNamed ? "map named" : "map"} aria-label="Slices" onKeyDown={move} onClick={select}>
      {zones.map(([zone, bands]) => (
        <div key={zone}>
          <h3>{zone}</h3>
          {bands.map(([band, members]) => (
            <div key={band} class="band">
              <div>
                <b>{band}</b>
                <span class="muted">
                  {whole(members.filter((slice) => slice.state === "free").length)} free of{" "}
                  {count(members.length, members[0]?.block ? "cube" : "slice")}
                </span>
              </div>
              <Tiles slices={members} cell={cell} isNamed={isNamed} draw={draw} />
            </div>
          ))}
        </div>
      ))}
    </nav>
  );
}

export function Key({
  state,
  sign,
  colour,
  text,
}: {
  state: string;
  sign?: string;
  colour?: string;
  text?: string;
}) {
  return (
    <span class={`tile ${state}`} style={{ "--own": colour }}>
      <span class="hosts" data-sign={sign ?? MARKS[state] ?? ""} />
      {text ?? state}
    </span>
  );
}
