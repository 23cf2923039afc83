//go:build integration

package deepstore

import (
	"errors"
	"strings"
	"testing"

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
