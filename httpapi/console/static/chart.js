// Draws the panels of series.js with uPlot.

import uPlot from "./vendor/uplot.js";
import { fill, h } from "./dom.js";
import { compact, time } from "./format.js";

const palette = ["#d6457d", "#3b8fe0", "#2fae85", "#e8a13a", "#8f6fe8", "#22b3c7", "#e56b4a", "#8aab3a", "#b5836a", "#7f8ba3"];
const font = "12px system-ui, sans-serif";
const minDragPixels = 4;

const themed = name => () => getComputedStyle(document.documentElement).getPropertyValue(name);
const axis = more => ({ font, stroke: themed("--muted"), grid: { stroke: themed("--line"), width: 1 }, ticks: { show: false }, ...more });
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

const fixedOptions = () => ({
  ms: 1,
  height: 140,
  padding: [8, 24, 0, 0],
  tzDate: ms => uPlot.tzDate(new Date(ms), "Etc/UTC"),
  cursor: { y: false, drag: { setScale: false }, sync: { key: "time", filters: { pub: event => event === "mousemove" } } },
  axes: [
    axis({ values: timeLabels, space: 90, size: 42, grid: { show: false } }),
    axis({ values: (_, ticks) => ticks.map(compact), size: 64, space: 26 }),
  ],
});

const seriesOptions = names => [
  { label: "UTC", value: (_, ms) => (ms == null ? "" : time(ms)) },
  ...names.map((label, i) => ({
    label, value: exact, width: 1.75, spanGaps: true, stroke: palette[i], fill: names.length > 1 ? null : `${palette[i]}22`,
    points: { fill: palette[i], size: 4, space: 24 },
  })),
];

/** The zoom and the hidden lines belong to the view and not to the plots, so they outlast new values and new series. */
export class Chart {
  element = h("div.chart");
  #plots = [];
  #shape;
  #view;
  #onChange;

  /** onChange gets {zoom} or {hidden} when the user asks for one. */
  constructor(onChange) {
    this.#onChange = onChange;
    new ResizeObserver(() => this.#fit()).observe(this.element);
    addEventListener("themechange", () => this.#plots.forEach(plot => plot.redraw(false)));
  }

  /** view has zoom, which is a pair of times or null, and hidden, which lists names of lines. */
  show(panels, view) {
    this.#view = view;
    const shape = JSON.stringify(panels.map(panel => [panel.title, panel.names]));
    if (shape !== this.#shape) this.#build(panels);
    this.#shape = shape;
    this.#plots.forEach((plot, i) => {
      panels[i].names.forEach((name, line) => plot.setSeries(line + 1, { show: !view.hidden.includes(name) }, false));
      plot.setData(panels[i].data);
    });
  }

  #build(panels) {
    this.#plots.forEach(plot => plot.destroy());
    const frames = panels.map(panel => h("figure", h("figcaption", panel.title)));
    fill(this.element, frames);
    this.#plots = panels.map((panel, i) => this.#plot(panel, frames[i]));
    this.#fit();
  }

  #plot({ names, data }, frame) {
    const plot = new uPlot({
      ...fixedOptions(),
      width: frame.clientWidth,
      series: seriesOptions(names),
      scales: { x: { range: (_, min, max) => this.#view.zoom ?? [min, max] }, y: { range: fromZero } },
      hooks: { setSelect: [plot => this.#zoomToSelection(plot)], setSeries: [(_, i, { show }) => this.#toggle(names[i - 1], show)] },
    }, data, frame);
    plot.over.ondblclick = () => this.#onChange({ zoom: null });
    return plot;
  }

  #zoomToSelection(plot) {
    const { left, width } = plot.select;
    const [from, to] = [left, left + width].map(x => Math.round(plot.posToVal(x, "x")));
    plot.setSelect({ width: 0, height: 0 }, false);
    if (width >= minDragPixels && from < to) this.#onChange({ zoom: [from, to] });
  }

  #toggle(name, show) {
    if (show === undefined) return; // the line only gained or lost the focus
    const others = this.#view.hidden.filter(other => other !== name);
    this.#onChange({ hidden: show ? others : [...others, name] });
  }

  #fit() {
    if (!this.element.isConnected) return;
    const share = (this.element.clientHeight - 24) / Math.min(2, this.#plots.length);
    for (const plot of this.#plots) {
      const legend = plot.root.querySelector(".u-legend");
      plot.setSize({ width: plot.root.parentElement.clientWidth, height: Math.max(140, share - legend.offsetHeight - 26) });
    }
  }
}
