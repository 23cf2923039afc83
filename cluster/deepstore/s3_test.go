//go:build integration

package deepstore

import (
	"errors"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/gamaydb/gamay/internal/testkit"
	"github.com/gamaydb/gamay/internal/testkit/linktest"
	"github.com/gamaydb/gamay/internal/testkit/s3test"
)

func openBucket(t *testing.T, endpoint, bucket string) Store {
	for name, value := range s3test.Variables(endpoint) {
		t.Setenv(name, value)
	}
	return open(t, "s3://"+bucket+"/some/prefix/", nil)
}

func TestIntegrationS3KeepsTheContract(t *testing.T) {
	testContract(t, openBucket(t, testkit.S3(t), s3test.NewBucket(t)), 20<<20) // uploaded in parts
}

func TestIntegrationS3DoesNotTakeAnOutageOrAWrongBucketForAMissingFile(t *testing.T) {
	link := linktest.New(t, strings.TrimPrefix(testkit.S3(t), "http://"))
	link.Cut()
	for _, s := range []Store{openBucket(t, "http://"+link.Address(), s3test.NewBucket(t)), openBucket(t, testkit.S3(t), "no-such-bucket")} {
		_, errGet := get(t, s, Key("t", "a", "1"))
		_, errList := s.List(t.Context(), "t")
		if errGet == nil || errors.Is(errGet, ErrNotFound) || errList == nil {
			t.Errorf("%s gave %v and %v", s.URL(""), errGet, errList)
		}
	}
}

func TestIntegrationS3BelowAPathKeepsTheContract(t *testing.T) {
	target, err := url.Parse(testkit.S3(t))
	if err != nil {
		t.Fatal(err)
	}
	// The test server has no path of its own, so a gateway checks each signature, drops the path and signs again.
	gateway := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		path, ok := strings.CutPrefix(r.In.URL.Path, "/storage/s3")
		if !ok || !signedAsAmazonWould(r.In) {
			t.Errorf("%s %s is not signed for the path", r.In.Method, r.In.URL)
		}
		r.Out.URL.Path, r.Out.URL.RawPath = path, ""
		r.SetURL(target)
		r.Out = signer.SignV4(*r.Out, testkit.AccessKey, testkit.SecretKey, "", "us-east-1")
	}})
	t.Cleanup(gateway.Close)
	testContract(t, openBucket(t, gateway.URL+"/storage/s3", s3test.NewBucket(t)), 20<<20)
}
