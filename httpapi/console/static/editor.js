// The SQL editor: highlighting, completion, and errors marked where they are.

import * as cm from "./vendor/codemirror.js";
import { get } from "./api.js";

const keywords = "all alter analyze and as asc between by case cast create cross delete desc distinct drop else end escape except " +
  "explain false filter first for from full group having in inner insert intersect interval into is join last left like limit " +
  "natural not null nulls offset on optimize option or order over partition plan qualify right select set table then true " +
  "union using values when where with";
const types = "big_decimal boolean bytes double float int json long string timestamp";
const dialect = cm.SQLDialect.define({ keywords, types, identifierQuotes: '"' });
const reserved = new Set(`${keywords} ${types} date time`.split(" "));

/** A table or column as SQL must spell it. */
export const quote = name =>
  /^[a-z_]\w*$/i.test(name) && !reserved.has(name.toLowerCase()) ? name : `"${name.replaceAll('"', '""')}"`;

let functions = [];

function loadFunctions() {
  get`console/functions.json`.then(all => {
    functions = all.map(f => ({ label: f.name, type: "function", detail: f.arguments, info: f.doc.replaceAll("`", "") }));
  }, () => setTimeout(loadFunctions, 2000));
}
loadFunctions();

/** Completes tables, functions, and the columns of the tables that the text names, or of all if it names none. */
function names(catalog) {
  return cm.ifNotIn(["String", "LineComment", "BlockComment", "QuotedIdentifier"], context => {
    const word = context.matchBefore(/[\p{L}_$][\p{L}\d_$]*/u);
    const newName = context.matchBefore(/\bas\s+\w*/i);
    if ((!word || newName) && !context.explicit) return null;
    const text = context.state.doc.toString().toLowerCase();
    const named = catalog().filter(table => text.includes(table.name.toLowerCase()));
    const option = (name, detail, boost) => ({ label: name, apply: quote(name), detail, boost });
    const tables = catalog().map(table => option(table.name, "table", 1));
    const columns = (named.length ? named : catalog()).flatMap(table => table.fields.map(f => option(f.name, f.type, 2)));
    const afterFrom = context.matchBefore(/\bfrom\s+\w*/i);
    return { from: word?.from ?? context.pos, options: afterFrom ? tables : [...columns, ...tables, ...functions] };
  });
}

/** Enter always makes a new line. Tab is taken only while a completion is offered, so the keyboard is never trapped. */
const completionKeys = cm.completionKeymap.map(binding => (binding.key === "Enter" ? { ...binding, key: "Tab" } : binding));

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
        cm.autocompletion({ override: [names(catalog), cm.keywordCompletionSource(dialect, true)], icons: false, defaultKeymap: false }),
        cm.keymap.of([...bindings, ...completionKeys, ...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.historyKeymap]),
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

  /** Underlines the words that the exceptions point at. */
  mark(exceptions) {
    const { doc } = this.view.state;
    const placed = exceptions.filter(e => e.line <= doc.lines);
    const marks = placed.map(e => ({ ...tokenAt(doc.line(e.line), e.column), message: e.message, severity: "error" }));
    this.view.dispatch(cm.setDiagnostics(this.view.state, marks));
  }
}

/** The range of the token that starts at a column, or else of the character before it. */
function tokenAt(line, column) {
  const offset = [...line.text].slice(0, column - 1).join("").length; // the server counts code points
  const token = line.text.slice(offset).match(/^(?:[\p{L}\d_$]+|"[^"]*"|'[^']*'|.)/u)?.[0];
  const from = line.from + offset;
  return token ? { from, to: from + token.length } : { from: Math.max(0, from - 1), to: from };
}
