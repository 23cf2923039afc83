package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/sql"
)

// What becomes of a row whose primary key is in the table already: the values of on_duplicate.
const (
	replaceRow = "replace"
	mergeRows  = "merge"
	ignoreRow  = "ignore"
	keepBoth   = "keep"
)

// applyKey has a table act on its primary key. Rows can only meet their keys in a stream, so it may add one.
func (d *definition) applyKey(key []string) error {
	mode := strings.ToLower(d.settings.take("on_duplicate"))
	version, deleted := d.settings.take("version_column"), d.settings.take("delete_column")
	if mode == "" && strings.EqualFold(fmt.Sprint(d.table["isDimTable"]), "true") {
		mode = keepBoth
	}
	switch {
	case len(key) == 0 && cmp.Or(version, deleted) == "" && (mode == "" || mode == keepBoth):
		return nil
	case len(key) == 0:
		return errors.New("on_duplicate, version_column and delete_column need a PRIMARY KEY")
	case !slices.Contains([]string{"", replaceRow, mergeRows, ignoreRow, keepBoth}, mode):
		return fmt.Errorf("on_duplicate is 'replace', 'merge', 'ignore' or 'keep', not %.40q", mode)
	case (mode == ignoreRow || mode == keepBoth) && cmp.Or(version, deleted) != "":
		return fmt.Errorf("version_column and delete_column mean nothing with on_duplicate = '%s'", mode)
	}
	mirrors := strings.EqualFold(fmt.Sprint(findStream(d.table)["stream."+streamKind(d.table)+".decoder.class.name"]), string(config.Debezium))
	if mode == keepBoth {
		if mirrors {
			open(d.table, "upsertConfig")["mode"] = "NONE"
		}
		return nil
	}
	setStreamKind(d.table, cmp.Or(streamKind(d.table), "push"))
	routing := open(d.table, "routing")
	routing["instanceSelectorType"] = cmp.Or(routing["instanceSelectorType"], any(string(config.StrictReplicaGroup)))
	if mode == ignoreRow {
		d.applyDedup(key)
		return nil
	}
	upsert := open(d.table, "upsertConfig")
	upsert["mode"] = "FULL"
	if mode == mergeRows {
		upsert["mode"] = "PARTIAL"
	}
	if deleted != "" {
		upsert["deleteRecordColumn"] = d.spelled(deleted)
	}
	// All versions of a row are equal in its key, and a tie goes to the later one.
	if version != "" || !mirrors && upsert["comparisonColumns"] == nil {
		upsert["comparisonColumns"] = []string{d.spelled(cmp.Or(version, key[0]))}
	}
	return nil
}

func (d *definition) applyDedup(key []string) {
	dedup := open(d.table, "dedupConfig")
	dedup["dedupEnabled"] = true
	if dedup["dedupTimeColumn"] == nil && d.timeColumn() == "" {
		dedup["dedupTimeColumn"] = key[0] // without a TTL any column will do
	}
}

// takeKey undoes applyKey.
func takeKey(doc object, table *config.Table, key []string) (list []sql.Setting) {
	set := func(name, value string) { list = append(list, sql.Setting{Name: name, Value: value}) }
	if table.Keyed() && table.Selector == config.StrictReplicaGroup {
		delete(find(doc, "routing"), "instanceSelectorType")
	}
	switch upsert, dedup := find(doc, "upsertConfig"), find(doc, "dedupConfig"); {
	case table.Dedup != nil:
		set("on_duplicate", ignoreRow)
		delete(dedup, "dedupEnabled")
		if table.TimeColumn == "" && table.Dedup.TimeColumn == key[0] {
			delete(dedup, "dedupTimeColumn")
		}
		prune(doc, "dedupConfig")
	case table.Upsert != nil:
		if table.Upsert.Partial {
			set("on_duplicate", mergeRows)
		}
		delete(upsert, "mode")
		delete(upsert, "comparisonColumn")
		delete(upsert, "comparisonColumns")
		switch compared := table.Upsert.Comparison; {
		case table.Mirrors():
		case len(compared) > 1:
			upsert["comparisonColumns"] = compared
		case compared[0] != key[0]:
			set("version_column", compared[0])
		}
		if column := take(upsert, "deleteRecordColumn"); column != "" {
			set("delete_column", column)
		}
		prune(doc, "upsertConfig")
	case len(key) > 0 && !table.IsDimTable:
		set("on_duplicate", keepBoth)
	}
	return list
}
