package deepstore

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/s3test"
)

// signedAsAmazonWould signs the request again with Amazon's own code, and compares.
func signedAsAmazonWould(r *http.Request) bool {
	again, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+r.Host+r.RequestURI, nil)
	_, names, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	names, signature, _ := strings.Cut(names, ", ")
	for name := range strings.SplitSeq(names, ";") {
		if name != "host" {
			again.Header.Set(name, r.Header.Get(name))
		}
	}
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
	err := v4.NewSigner().SignHTTP(r.Context(), aws.Credentials{AccessKeyID: testkit.AccessKey, SecretAccessKey: testkit.SecretKey},
		again, r.Header.Get("X-Amz-Content-Sha256"), "s3", "us-east-1", at, func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	return err == nil && signature != "" && strings.HasSuffix(again.Header.Get("Authorization"), signature)
}

func TestS3EndpointKeepsItsPath(t *testing.T) {
	requests := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- fmt.Sprint(r.Method, " ", r.URL.Path, " ", signedAsAmazonWould(r))
		fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	}))
	defer server.Close()
	for name, value := range s3test.Variables(server.URL + "/storage/v1/s3/") {
		t.Setenv(name, value)
	}
	s, err := openS3("s3://bucket/é", s3Stall)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Put(t.Context(), Key("t", "a", "1"), strings.NewReader("rows"), 4); err != nil {
		t.Fatal(err)
	}
	if _, err := s.List(t.Context(), "t"); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"PUT /storage/v1/s3/bucket/é/t/a.1.gamay true", "GET /storage/v1/s3/bucket/ true"} {
		if got := <-requests; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestS3SaysWhyItHasNoCredentials(t *testing.T) {
	s := scripted(t, s3Stall, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
	})
	missing := filepath.Join(t.TempDir(), "missing-keys")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "", "AWS_ACCESS_KEY": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_SHARED_CREDENTIALS_FILE": missing, "AWS_CONFIG_FILE": missing,
	} {
		t.Setenv(name, value)
	}
	chain := s.(*s3).credentials
	chain.providers = chain.providers[:2] // No role is asked for, whatever the environment names.
	err := s.Delete(t.Context(), Key("t", "a", "1"))
	if text := fmt.Sprint(err); !strings.Contains(text, "no credentials were found") || !strings.Contains(text, missing) {
		t.Error(err)
	}
}
