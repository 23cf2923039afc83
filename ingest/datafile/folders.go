package datafile

import (
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/gamaydb/gamay/ingest/decode"
)

// folderField is a field that Hive, Spark and DuckDB leave out of a file, and write in a folder's name: day=2026-03-01.
type folderField struct {
	slot  int
	value decode.Value
}

var fieldFolder = regexp.MustCompile(`^([\pL_][\pL\pN_ %-]*)=(.*)$`)

// folderFields returns the fields that the folders above a file give to a record, the innermost first.
func folderFields(name string, record *decode.Record) (fields []folderField) {
	for dir := path.Dir(name); dir != path.Dir(dir); dir = path.Dir(dir) {
		parts := fieldFolder.FindStringSubmatch(path.Base(dir))
		if parts == nil {
			continue
		}
		slot, _ := record.Slot(unescape(parts[1]))
		if text := parts[2]; slot != decode.Unwanted && text != "" && text != "NULL" && text != "__HIVE_DEFAULT_PARTITION__" {
			fields = append(fields, folderField{slot, decode.Value{Kind: decode.Cell, Origin: decode.Folder, Text: unescape(text)}})
		}
	}
	return fields
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// fillFromFolders leaves alone the values that a record has of its own.
func fillFromFolders(record *decode.Record, fields []folderField) {
	for _, field := range fields {
		if record.Values[field.slot].Kind == decode.Null {
			record.Values[field.slot] = field.value
		}
	}
}
