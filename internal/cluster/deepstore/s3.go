package deepstore

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// s3 is a Store in a bucket. It takes its endpoint, region and credentials from the usual AWS variables.
type s3 struct {
	client         *minio.Core
	bucket, prefix string
}

// Callers retry for themselves, and can turn to a peer, so a store that is down should fail soon.
const (
	s3Attempts = 2
	s3Patience = 20 * time.Second
)

func openS3(location string) (Store, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	if bucket == "" {
		return nil, fmt.Errorf("deep store %s names no bucket", location)
	}
	address := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, fmt.Errorf("the S3 endpoint %q is not an http or https URL", address)
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.ResponseHeaderTimeout = s3Patience
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, &credentials.IAM{})
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(providers), Secure: secure, Transport: transport, MaxRetries: s3Attempts,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, fmt.Errorf("deep store %s: %w", location, err)
	}
	return &s3{client, bucket, strings.Trim(prefix, "/")}, nil
}

func (s *s3) object(key string) string { return path.Join(s.prefix, key) }

func (s *s3) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = ErrNotFound
	}
	return fmt.Errorf("%s: %w", s.URL(key), err)
}

func (s *s3) Put(ctx context.Context, key string, r io.Reader, size int64) error {
	if err := checkKey(key); err != nil {
		return err
	}
	_, err := s.client.Client.PutObject(ctx, s.bucket, s.object(key), r, size, minio.PutObjectOptions{})
	return s.explain(key, err)
}

func (s *s3) Get(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	if err := checkKey(key); err != nil {
		return nil, 0, err
	}
	r, info, _, err := s.client.GetObject(ctx, s.bucket, s.object(key), minio.GetObjectOptions{})
	return r, info.Size, s.explain(key, err)
}

func (s *s3) Delete(ctx context.Context, key string) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return s.explain(key, s.client.RemoveObject(ctx, s.bucket, s.object(key), minio.RemoveObjectOptions{}))
}

func (s *s3) List(ctx context.Context, tableID string) (keys []string, err error) {
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.object(tableID) + "/"}) {
		if object.Err != nil {
			return nil, s.explain(tableID, object.Err)
		}
		if strings.HasSuffix(object.Key, extension) {
			keys = append(keys, tableID+"/"+path.Base(object.Key))
		}
	}
	// The iterator ends without a word when it is cancelled, and a short list would pass for missing files.
	return keys, ctx.Err()
}

func (s *s3) URL(key string) string { return "s3://" + path.Join(s.bucket, s.object(key)) }
