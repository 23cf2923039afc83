package deepstore

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gamaydb/gamay/internal/testkit/s3test"
)

// scripted opens a bucket on a server that gives replies which MinIO does not.
func scripted(t *testing.T, stall time.Duration, handle http.HandlerFunc) Store {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	for name, value := range s3test.Variables(server.URL) {
		t.Setenv(name, value)
	}
	s, err := openS3("s3://bucket", stall)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestS3DownloadThatStallsFails(t *testing.T) {
	s := scripted(t, time.Second, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "the start")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	body, _, err := s.Get(t.Context(), Key("t", "a", "1"))
	if err == nil {
		defer body.Close()
		_, err = io.ReadAll(body)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}

func TestS3DeleteOfAnAbsentFileMayBeA404(t *testing.T) {
	s := scripted(t, s3Stall, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	})
	if err := s.Delete(t.Context(), Key("t", "a", "1")); err != nil {
		t.Fatal(err)
	}
}

func TestS3ListFollowsPagesThatAreEmptyOrOutOfOrder(t *testing.T) {
	const more = "<IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken>"
	pages := map[string]string{
		"":       "<Contents><Key>t/b.1.gamay</Key></Contents>" + fmt.Sprintf(more, "second"),
		"second": fmt.Sprintf(more, "third"),
		"third":  "<Contents><Key>t/a.1.gamay</Key></Contents>",
	}
	s := scripted(t, s3Stall, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", pages[r.FormValue("continuation-token")])
	})
	if keys, err := s.List(t.Context(), "t"); err != nil || !slices.Equal(keys, []string{"t/a.1.gamay", "t/b.1.gamay"}) {
		t.Fatalf("got %v, %v", keys, err)
	}
}

func TestS3KeepsAContainersRoleWhenTheMachinesIsOff(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	names := []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"}
	for _, name := range names {
		t.Setenv(name, "")
	}
	hasRole := func() bool {
		providers := credentialProviders() // which are only listed, and so ask nobody
		return strings.HasSuffix(fmt.Sprintf("%T", providers[len(providers)-1]), "IAM")
	}
	if hasRole() {
		t.Fatal("the machine's role would be asked for")
	}
	for _, name := range names {
		t.Setenv(name, "set")
		if !hasRole() {
			t.Errorf("%s is ignored", name)
		}
		t.Setenv(name, "")
	}
}
