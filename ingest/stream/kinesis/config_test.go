package kinesis

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

const valid = "stream.kinesis.topic.name=s region=us-east-1 accessKey=user secretKey=secret "

func TestBadSettingsAreNamed(t *testing.T) {
	for setting, want := range map[string]string{
		"region=":                        "needs region",
		"secretKey=":                     "both accessKey and secretKey",
		"iamRoleBasedAccessEnabled=true": "needs roleArn",
		"requests_per_second_limit=NaN":  "requests_per_second_limit",
		"maxRecordsToFetch=0":            "maxRecordsToFetch",
	} {
		if _, err := Open(testkit.Settings(strings.Fields(valid + setting)...)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v", setting, err)
		}
	}
}

// The service lists shards over two pages, and only to those who have assumed the role.
func TestAssumesTheRoleAndListsEveryPage(t *testing.T) {
	pages := []string{
		`{"NextToken":"more","Shards":[{"ShardId":"shardId-000000000010","ParentShardId":"shardId-000000000008"}]}`,
		`{"Shards":[{"ShardId":"shardId-000000000008","ParentShardId":"shardId-000000000001"}]}`,
		`{"StreamDescriptionSummary":{"StreamCreationTimestamp":12}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("RoleArn") == "the-role" && r.FormValue("ExternalId") == "the-id":
			fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>
				<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
				</Credentials></AssumeRoleResult></AssumeRoleResponse>`)
		case strings.Contains(r.Header.Get("Authorization"), "Credential=assumed/"):
			fmt.Fprint(w, pages[0])
			pages = pages[1:]
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL)
	settings := valid + "iamRoleBasedAccessEnabled=true roleArn=the-role externalId=the-id endpoint=" + server.URL
	partitions, err := sourcetest.MustOpen(t, Open, testkit.Settings(strings.Fields(settings)...)).Partitions(t.Context())
	for i := range partitions {
		partitions[i].Bookmark = ""
	}
	if got := fmt.Sprint(partitions); err != nil || got != "[{8 [] 12000 } {10 [8] 12000 }]" {
		t.Fatalf("got %s, %v", got, err)
	}
}
