package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/ingest"
)

func TestLoaderRefusesATransformWithTwoMeanings(t *testing.T) {
	const schema = `{"schemaName": "t", "dimensionFieldSpecs": [{"name": "code", "dataType": "STRING"}]}`
	for setting, refused := range map[string]bool{"": true, `"dialect": "pinot",`: false, `"dialect": "standard",`: false} {
		table := `{"tableName": "t", "tableType": "OFFLINE", "ingestionConfig": {` + setting + `
			"transformConfigs": [{"columnName": "code", "transformFunction": "substr(name, 1, 3)"}]}}`
		loader, err := ingest.NewLoader(t.TempDir(), []byte(schema), []byte(table), ingest.Options{})
		if err == nil {
			err = loader.Close()
		}
		if refused != strings.Contains(fmt.Sprint(err), "two meanings") || !refused && err != nil {
			t.Errorf("with %q: %v", setting, err)
		}
	}
}
