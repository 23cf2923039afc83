// The tasks that rewrite segments in the background: merges, compactions, rollups and the like.

import { get, orNull } from "./api.js";
import { badge, card, empty, note, scrollingList } from "./dom.js";
import { bytes, count, duration, second, words } from "./format.js";

const maxTasks = 20;
const tones = { RUNNING: "busy", COMPLETED: "good", FAILED: "bad" };

function state(task) {
  const share = task.state === "RUNNING" ? ` ${Math.round(100 * task.progress)}%` : "";
  return badge(words(task.state) + share, tones[task.state]);
}

/** A figure before the task and, once there is one, after it. */
const change = (figure, text) => task =>
  text(task[`input${figure}`]) + (task.state === "COMPLETED" ? ` → ${text(task[`output${figure}`])}` : "");

/** A card with the tasks of one table, or else of all. */
export async function upkeep(table) {
  const reply = await (table ? get`tasks?tableName=${table}` : get`tasks`).catch(orNull);
  if (!reply) return null;
  const { tasks } = reply;
  return card("Upkeep tasks",
    tasks.length > maxTasks && note(`The latest ${maxTasks} of ${count(tasks.length)} tasks.`),
    !tasks.length ? empty("None so far.") : scrollingList(tasks.slice(0, maxTasks), [
      ["Task", task => task.type],
      ["State", state],
      ["Table", task => task.table],
      ["Started, UTC", task => second(task.startedMs)],
      ["Time", task => duration(task.finishedMs ? task.finishedMs - task.startedMs : null), "number"],
      ["Segments", change("Segments", count), "number"],
      ["Rows", change("Rows", count), "number"],
      ["Size", change("Bytes", bytes), "number"],
      ...(tasks.some(task => task.error) ? [["Error", task => task.error, "wrap"]] : []),
    ], task => task.id));
}
