// Package s3test makes buckets on the S3 server that integration tests share.
package s3test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/gamaydb/gamay/internal/testkit"
)

// NewBucket returns the name of an empty bucket, which is deleted when the test ends.
func NewBucket(t testing.TB) string {
	t.Helper()
	name, client := strings.ToLower(rand.Text()), connect(t)
	if err := client.MakeBucket(t.Context(), name, minio.MakeBucketOptions{}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := client.RemoveBucketWithOptions(context.Background(), name, minio.RemoveBucketOptions{ForceDelete: true}); err != nil {
			t.Log(err)
		}
	})
	return name
}

// Usage returns how many objects a bucket holds, and their bytes.
func Usage(t testing.TB, bucket string) (objects, bytes int) {
	t.Helper()
	for object := range connect(t).ListObjects(t.Context(), bucket, minio.ListObjectsOptions{Recursive: true}) {
		if object.Err != nil {
			t.Fatal(object.Err)
		}
		objects++
		bytes += int(object.Size)
	}
	return objects, bytes
}

func connect(t testing.TB) *minio.Client {
	t.Helper()
	client, err := minio.New(strings.TrimPrefix(testkit.S3(t), "http://"),
		&minio.Options{Creds: credentials.NewStaticV4(testkit.AccessKey, testkit.SecretKey, "")})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// Variables returns the environment that points a deep store at an endpoint, with the test server's credentials.
func Variables(endpoint string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL_S3": endpoint, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": testkit.AccessKey, "AWS_SECRET_ACCESS_KEY": testkit.SecretKey, "AWS_SESSION_TOKEN": "",
	}
}
