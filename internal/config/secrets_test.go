package config

import (
	"encoding/json"
	"strings"
	"testing"
)

var secretConfig = realtime(`"task": {"taskTypeConfigsMap": {"Push": {"input.fs.prop.secretKey": "hush1",
		"inputDirURI": "https://hush5@files/daily?version=2&sig=hush6", "note": "see http://wiki?key=hush7 first", "header.Authorization": "hush8"}}},
	"upsertConfig": {"mode": "PARTIAL", "partialUpsertStrategies": {"token": "IGNORE"}},`, "",
	`"stream.kafka.broker.list": "a:9092", "sasl.jaas.config": "Plain required password=\"hush2\";", "ssl.key.password": "${KEY}",
	"stream.kafka.decoder.prop.schema.registry.rest.url": "https://me:hush3@registry",
	"stream.kafka.decoder.prop.basic.auth.user.info": "${LOGIN:me:hush4}", "stream.kafka.topic.name": "orders",`)

func shown(t *testing.T, table *Table) string {
	t.Helper()
	text, err := json.Marshal(table.Redacted())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSecretsAreMasked(t *testing.T) {
	table := mustTable(t, secretConfig)
	unrecognized, _ := json.Marshal(table.Unrecognized)
	text := shown(t, table) + string(unrecognized)
	if strings.Contains(text, "hush") {
		t.Errorf("a secret shows in %s", text)
	}
	for _, harmless := range []string{`"${KEY}"`, `"token":"IGNORE"`, `https://me:*****@registry`} {
		if !strings.Contains(text, harmless) {
			t.Errorf("%s lacks %s", text, harmless)
		}
	}
}

func TestMaskedSecretIsKeptUnlessAHostChanges(t *testing.T) {
	stored := mustTable(t, secretConfig)
	renamed, err := mustTable(t, edited(t, shown(t, stored), `name":"orders"`, `name":"sales"`)).KeepSecrets(stored)
	expectError(t, "a new topic", err, "")
	expectEqual(t, renamed, mustTable(t, edited(t, secretConfig, `name": "orders"`, `name": "sales"`)))

	for _, c := range [][3]string{
		{`a:9092`, `b:9092`, "broker.list has changed"},
		{`"streamType"`, `"bootstrap.servers":"b:9092","streamType"`, "bootstrap.servers has changed"},
		{`"streamType"`, `"security.protocol":"SASL_PLAINTEXT","streamType"`, "security.protocol has changed"},
		{`"streamType"`, `"ssl.truststore.certificates":"mine","streamType"`, "truststore.certificates has changed"},
		{`/daily`, `/weekly`, "send the real value"},
		{`sig=*****`, `sig=new`, "send the real value"},
		{`@registry`, `@elsewhere`, "send the real value"},
	} {
		_, err := mustTable(t, edited(t, shown(t, stored), c[0], c[1])).KeepSecrets(stored)
		expectError(t, c[1], err, c[2])
	}
	_, err = mustTable(t, shown(t, stored)).KeepSecrets(nil)
	expectError(t, "a new table", err, "send the real value")
	_, err = mustTable(t, edited(t, secretConfig, `a:9092`, `b:9092`)).KeepSecrets(stored)
	expectError(t, "a new host with its secrets", err, "")
}

func TestOnlyExposedVariablesAreExpanded(t *testing.T) {
	table, exposed := mustTable(t, secretConfig), map[string]string{}
	lookup := func(name string) (string, bool) { value, ok := exposed[name]; return value, ok }
	_, err := table.Expand(lookup)
	expectError(t, "Expand", err, "${KEY} is not among")

	exposed["KEY"] = `"${LOGIN}"`
	expanded, err := table.Expand(lookup)
	expectError(t, "Expand", err, "")
	expectEqual(t,
		[]string{expanded.Stream.Properties["ssl.key.password"], expanded.Stream.Decoder.Properties["basic.auth.user.info"],
			table.Stream.Properties["ssl.key.password"]},
		[]string{`"${LOGIN}"`, "me:hush4", "${KEY}"})
}
