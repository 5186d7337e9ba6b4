import { useEffect, useRef } from "preact/hooks";
import type { Series } from "../bars";

export function StackedBars({
  title,
  labels,
  series,
}: {
  title: string;
  labels: string[];
  series: Series[];
}) {
  const canvas = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const drawn = import("../bars.js").then(
      ({ drawBars }) => canvas.current && drawBars(canvas.current, title, labels, series),
    );
    return () => void drawn.then((chart) => chart?.destroy());
  }, [JSON.stringify([title, labels, series])]);
  return (
    <div class="chart">
      <canvas ref={canvas} role="img" aria-label={`${title} by day`} />
    </div>
  );
}
