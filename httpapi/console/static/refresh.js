// Live refresh: the control, and the timer that repeats a query.

import { h } from "./dom.js";

const intervals = new Map([[0, "Off"], [1, "Every second"], [5, "Every 5 s"], [30, "Every 30 s"]]);
const retrySeconds = 2;

export class LiveRefresh {
  #select = h("select", [...intervals].map(([value, text]) => h("option", { value }, text)));
  #label = h("label.refresh", "Live refresh", this.#select);
  #status = h("span.refresh-status", { role: "status" });
  #readerIsBusy;
  #repeat;
  #retrying = false;
  #timer;

  element = h("div.live-refresh", this.#status, this.#label);

  /** No refresh happens while readerIsBusy() holds. */
  constructor(readerIsBusy, onChange) {
    this.#readerIsBusy = readerIsBusy;
    this.#select.onchange = () => {
      this.#arm();
      onChange();
    };
  }

  get seconds() {
    return +this.#select.value;
  }

  set seconds(seconds) {
    this.#select.value = intervals.has(seconds) ? seconds : 0;
    this.#arm();
  }

  /** Calls repeat after the interval. That starts when the last query has ended, so slow ones never pile up. */
  schedule(repeat) {
    [this.#repeat, this.#retrying] = [repeat, false];
    this.#arm();
  }

  /** Calls repeat soon, even if live refresh is off. */
  retry(repeat) {
    [this.#repeat, this.#retrying] = [repeat, true];
    this.#arm();
  }

  /** Repeats nothing until the next call of schedule, and says why. */
  halt(reason = "") {
    this.schedule(null);
    if (this.seconds) this.#status.textContent = reason;
  }

  #arm() {
    clearTimeout(this.#timer);
    this.#status.textContent = this.seconds && this.#repeat && this.#readerIsBusy() ? "Paused while you select" : "";
    this.#label.classList.toggle("live", this.seconds > 0);
    const seconds = this.#retrying ? retrySeconds : this.seconds;
    if (seconds && this.#repeat) this.#timer = setTimeout(() => this.#tick(), seconds * 1000);
  }

  #tick() {
    if (!this.element.isConnected || document.hidden || this.#readerIsBusy()) this.#arm();
    else this.#repeat();
  }
}
