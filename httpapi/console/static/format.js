// Turns values into text.

const numericTypes = new Set(["INT", "LONG", "FLOAT", "DOUBLE", "BIG_DECIMAL"]);

export const isNumeric = type => numericTypes.has(type);

/** A cell with every digit that the server sent. */
export function cellText(value, type) {
  if (!Array.isArray(value)) return value === null ? "" : String(value);
  return type === "LONG_ARRAY" ? `[${value.join(",")}]` : JSON.stringify(value); // large LONGs are held as strings
}

/** The server sends some counts as text, and a word where it knows none. */
export const count = n => (n == null || Number.isNaN(+n) ? "–" : (+n).toLocaleString("en"));

export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** A number for a chart: 0.01234, 19,943 or 1.235M. */
export function compact(n) {
  const size = Math.abs(n);
  if (size >= 1e3 && size < 1e6) return count(Math.round(n));
  return n.toLocaleString("en", { notation: size < 1e15 ? "compact" : "scientific", maximumSignificantDigits: 4 });
}

export function bytes(n) {
  if (n == null) return "–";
  const power = n < 1 ? 0 : Math.min(4, Math.floor(Math.log2(n) / 10));
  return `${(n / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(ms) {
  if (ms == null || Number.isNaN(+ms)) return "–";
  const [size, unit] = [[864e5, "d"], [36e5, "h"], [6e4, "min"], [1e3, "s"]].find(([size]) => ms >= size) ?? [1, "ms"];
  return `${+(ms / size).toFixed(1)} ${unit}`;
}

/** Epoch milliseconds in UTC, as the server prints times. */
export function time(ms) {
  const date = new Date(+ms);
  return Number.isNaN(+date) ? "–" : date.toISOString().replace("T", " ").replace(/(\.000)?Z$/, "");
}

/** Like time, to the second. */
export const second = ms => time(ms).slice(0, 19);

/** A constant such as IN_PROGRESS, as words. */
export const words = name => name.toLowerCase().replaceAll("_", " ");
