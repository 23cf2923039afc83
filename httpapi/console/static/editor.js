// The SQL editor: highlighting, completion, and errors marked where they are.

import * as cm from "./vendor/codemirror.js";
import { get } from "./api.js";

const keywords = "all and as asc between by case cast desc distinct else end escape except explain false filter first for from " +
  "group having in intersect interval is join last like limit not null nulls offset on option or order plan select set then " +
  "true union when where with";
const types = "big_decimal boolean bytes double float int json long string timestamp";
const dialect = cm.SQLDialect.define({ keywords, types, identifierQuotes: '"' });
const reserved = new Set(`${keywords} ${types} date time`.split(" "));

/** A table or column as SQL must spell it. */
export const quote = name =>
  /^[a-z_]\w*$/i.test(name) && !reserved.has(name.toLowerCase()) ? name : `"${name.replaceAll('"', '""')}"`;

let functions = [];
get`console/functions.json`.then(all => {
  functions = all.map(f => ({ label: f.name, type: "function", detail: f.arguments, info: f.doc.replaceAll("`", "") }));
});

/** Completes tables, functions, and the columns of the tables that the text names, or of all if it names none. */
function names(catalog) {
  return cm.ifNotIn(["String", "LineComment", "BlockComment", "QuotedIdentifier"], context => {
    const word = context.matchBefore(/[\p{L}_$][\p{L}\d_$]*/u);
    if (!word && !context.explicit) return null;
    const text = context.state.doc.toString().toLowerCase();
    const named = catalog().filter(table => text.includes(table.name.toLowerCase()));
    const option = (name, detail, boost) => ({ label: name, apply: quote(name), detail, boost });
    const tables = catalog().map(table => option(table.name, "table", 1));
    const columns = (named.length ? named : catalog()).flatMap(table => table.fields.map(f => option(f.name, f.type, 2)));
    const afterFrom = context.matchBefore(/\bfrom\s+\w*/i);
    return { from: word?.from ?? context.pos, options: afterFrom ? tables : [...columns, ...tables, ...functions] };
  });
}

export class Editor {
  /** catalog returns [{name, fields}]. keys maps a key, such as "Mod-Enter", to what it does. */
  constructor(catalog, keys, onChange) {
    const bindings = Object.entries(keys).map(([key, act]) => ({
      key,
      run: view => {
        view.dispatch({ selection: view.state.selection }); // closes the list of completions
        act();
        return true;
      },
    }));
    this.view = new cm.EditorView({
      extensions: [
        cm.EditorView.cspNonce.of(document.querySelector("script[nonce]").nonce),
        cm.EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        cm.EditorView.updateListener.of(update => update.docChanged && onChange()),
        cm.EditorView.lineWrapping,
        cm.lineNumbers(), cm.history(), cm.drawSelection(), cm.bracketMatching(), cm.closeBrackets(),
        cm.placeholder("SELECT * FROM …"),
        dialect.language,
        cm.syntaxHighlighting(cm.classHighlighter),
        cm.autocompletion({ override: [names(catalog), cm.keywordCompletionSource(dialect, true)], icons: false }),
        // Tab is taken only while a completion is offered, so the keyboard is never trapped.
        cm.keymap.of([
          ...bindings, { key: "Tab", run: cm.acceptCompletion }, ...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap,
        ]),
      ],
    });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  set text(insert) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
    this.view.dispatch({ selection: { anchor: this.view.state.doc.length } });
  }

  insert(text) {
    this.view.dispatch(this.view.state.replaceSelection(text));
    this.view.focus();
  }

  /** Underlines what the messages point at. added counts the lines that were sent before the editor's text. */
  mark(messages, added = 0) {
    const marks = messages.flatMap(message => {
      const range = this.#locate(message, added);
      return range ? [{ ...range, message, severity: "error" }] : [];
    });
    this.view.dispatch(cm.setDiagnostics(this.view.state, marks));
  }

  #locate(message, added) {
    const { doc } = this.view.state;
    const [, line, column] = message.match(/line (\d+), column (\d+)/) ?? [];
    if (line > added && line - added <= doc.lines) {
      const { from: start, text } = doc.line(line - added);
      const offset = [...text].slice(0, column - 1).join("").length; // the server counts code points
      const token = text.slice(offset).match(/^(?:[\p{L}\d_$]+|"[^"]*"|.)/u)?.[0];
      const from = start + offset;
      return token ? { from, to: from + token.length } : { from: Math.max(0, from - 1), to: from };
    }
    const name = message.match(/(?:unknown function|table) (\w+)/i)?.[1];
    const found = name && this.text.match(new RegExp(`\\b${[...name].join("_?")}\\b`, "i"));
    return found ? { from: found.index, to: found.index + found[0].length } : null;
  }
}
