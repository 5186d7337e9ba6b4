// Built into a file of its own, which only the usage view loads.
import { BarController, BarElement, CategoryScale, Chart, Legend, LinearScale, Tooltip } from "chart.js";

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Legend, Tooltip);
Chart.defaults.color = "#7d8590";
Chart.defaults.borderColor = "#7d859030";
Chart.defaults.font.family = "system-ui, sans-serif";

export interface Series {
  label: string;
  data: number[];
  backgroundColor: string;
}

export const drawBars = (canvas: HTMLCanvasElement, title: string, labels: string[], series: Series[]) =>
  new Chart(canvas, {
    type: "bar",
    data: { labels, datasets: series },
    options: {
      animation: false,
      maintainAspectRatio: false,
      datasets: { bar: { maxBarThickness: 56 } },
      interaction: { mode: "index", intersect: false },
      plugins: { legend: { position: "bottom", labels: { boxWidth: 12 } } },
      scales: {
        x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 16 } },
        y: { stacked: true, title: { display: true, text: title } },
      },
    },
  });
