// Draws the panels of series.js with uPlot.

import uPlot from "./vendor/uplot.js";
import { empty, fill, h } from "./dom.js";
import { compact, time } from "./format.js";

const palette = ["#d6457d", "#3b8fe0", "#2fae85", "#e8a13a", "#8f6fe8", "#22b3c7", "#e56b4a", "#8aab3a", "#b5836a", "#7f8ba3"];
const font = "12px system-ui, sans-serif";
const barHeight = 30;

const themed = name => () => getComputedStyle(document.documentElement).getPropertyValue(name);
const axis = more => ({ font, stroke: themed("--muted"), grid: { stroke: themed("--line"), width: 1 }, ticks: { show: false }, ...more });
const valueAxis = more => axis({ values: (_, ticks) => ticks.map(compact), ...more });
const exact = (_, value) => value?.toLocaleString("en", { maximumSignificantDigits: 12 }) ?? "";
const fromZero = (_, min, max) => (min || max ? [Math.min(0, min * 1.1), Math.max(0, max * 1.1)] : [0, 1]);

// For each step between ticks: the usual label, then the labels where a new year, month, day, hour, minute or second begins.
const day = "\n{YYYY}-{MM}-{DD}";
const timeLabels = [
  [365 * 864e5, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * 864e5, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [864e5, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [6e4, "{HH}:{mm}", day, null, day, null, null, null, 1],
  [1e3, "{HH}:{mm}:{ss}", day, null, day, null, null, null, 1],
  [1, "{ss}.{fff}", `${day} {HH}:{mm}`, null, null, null, null, null, 1],
];

const options = {
  lines: ({ names }) => ({
    ms: 1,
    padding: [8, 24, 0, 0],
    tzDate: ms => uPlot.tzDate(new Date(ms), "Etc/UTC"),
    cursor: { y: false, sync: { key: "time" } },
    scales: { y: { range: fromZero } },
    axes: [axis({ values: timeLabels, space: 90, size: 42, grid: { show: false } }), valueAxis({ size: 64, space: 26 })],
    series: [
      { label: "UTC", value: (_, ms) => (ms == null ? "" : time(ms)) },
      ...names.map((label, i) => ({
        label, value: exact, width: 1.75, spanGaps: true, stroke: palette[i], fill: names.length > 1 ? null : `${palette[i]}22`,
        points: { fill: palette[i], size: 4, space: 24 },
      })),
    ],
  }),

  bars: ({ names }) => ({
    legend: { show: false },
    cursor: { show: false },
    padding: [0, 70, 0, 0],
    scales: { x: { time: false, ori: 1, dir: -1, range: [-0.5, names.length - 0.5] }, y: { ori: 0, range: fromZero } },
    axes: [
      axis({
        side: 3, grid: { show: false }, stroke: themed("--text"),
        size: 20 + 7 * Math.min(28, Math.max(...names.map(name => name.length))),
        splits: () => names.map((_, i) => i),
        values: () => names.map(name => (name.length > 28 ? `${name.slice(0, 27)}…` : name)),
      }),
      valueAxis({ side: 2, size: 30, space: 80 }),
    ],
    series: [{}, { fill: palette[0], width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.68], radius: 0.15 }) }],
    hooks: { draw: [labelBars] },
  }),
};

function labelBars(plot) {
  const { ctx } = plot;
  ctx.save();
  Object.assign(ctx, { font: plot.axes[0].font[0], fillStyle: themed("--muted")(), textAlign: "left", textBaseline: "middle" });
  plot.data[1].forEach((value, i) => {
    const end = plot.valToPos(Math.max(0, value), "y", true);
    ctx.fillText(value === null ? "–" : compact(value), end + 6 * devicePixelRatio, plot.valToPos(i, "x", true));
  });
  ctx.restore();
}

export class Chart {
  element = h("div.chart");
  #plots = [];
  #shape;

  constructor() {
    new ResizeObserver(() => this.#fit()).observe(this.element);
    addEventListener("themechange", () => this.#plots.forEach(plot => plot.redraw(false)));
  }

  /** Draws "lines" or "bars". New values for the same series keep the plots, and so the cursor and what is hidden. */
  show(kind, { panels = [], note, refusal }) {
    const shape = JSON.stringify([kind, note, refusal, panels.map(panel => [panel.title, panel.names])]);
    if (shape === this.#shape) return this.#plots.forEach((plot, i) => plot.setData(panels[i].data));

    this.#plots.forEach(plot => plot.destroy());
    this.#shape = shape;
    this.element.dataset.kind = kind;
    const frames = panels.map(panel => h("figure", h("figcaption", panel.title)));
    fill(this.element, refusal && empty(refusal), frames, note && h("p.muted", note));
    this.#plots = panels.map((panel, i) =>
      new uPlot({ width: frames[i].clientWidth, height: 140, ...options[kind](panel) }, panel.data, frames[i]));
    this.#fit();
  }

  #fit() {
    const share = (this.element.clientHeight - 24) / Math.min(2, this.#plots.length);
    for (const plot of this.#plots) {
      const legend = plot.root.querySelector(".u-legend");
      const height = legend ? Math.max(140, share - legend.offsetHeight - 26) : plot.data[0].length * barHeight + 30;
      plot.setSize({ width: plot.root.parentElement.clientWidth, height });
    }
  }
}
