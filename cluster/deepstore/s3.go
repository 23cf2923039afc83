package deepstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// s3 is a Store in a bucket. It takes its endpoint, region and credentials from the usual AWS variables.
type s3 struct {
	client         *minio.Core
	credentials    *credentialChain
	bucket, prefix string
}

// Callers retry for themselves, and can turn to a peer, so a store that is down should fail soon.
const (
	s3Attempts = 2
	s3Timeout  = 20 * time.Second // for a reply to begin
	s3Stall    = time.Minute      // for a body to move
)

func openS3(location string, stall time.Duration) (Store, error) {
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
	transport.ResponseHeaderTimeout = s3Timeout
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return movingConn{conn, stall}, nil
	}
	chain := &credentialChain{providers: credentialProviders()}
	options := &minio.Options{
		Creds: credentials.New(chain), Secure: secure, Transport: transport, MaxRetries: s3Attempts,
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	}
	if base := strings.TrimRight(endpoint.Path, "/"); base != "" {
		options.Region, options.BucketLookup = cmp.Or(options.Region, "us-east-1"), minio.BucketLookupPath
		options.Transport, options.Creds = belowPath{transport, base, options.Region, options.Creds}, credentials.NewStaticV4("", "", "")
	}
	client, err := minio.NewCore(endpoint.Host, options)
	if err != nil {
		return nil, fmt.Errorf("deep store %s: %w", location, err)
	}
	return &s3{client, chain, bucket, strings.Trim(prefix, "/")}, nil
}

// movingConn fails once nothing has moved either way for too long. The client would wait for good in mid-body.
type movingConn struct {
	net.Conn
	stall time.Duration
}

func (c movingConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // if it fails, so does the read
	return c.Conn.Read(p)
}

func (c movingConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // which also extends the read that awaits the reply
	return c.Conn.Write(p)
}

func (s *s3) object(key string) string { return path.Join(s.prefix, key) }

func (s *s3) explain(key string, err error) error {
	if err == nil {
		return nil
	}
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = ErrNotFound
	} else {
		err = s.credentials.explain(err)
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
	err := s.explain(key, s.client.RemoveObject(ctx, s.bucket, s.object(key), minio.RemoveObjectOptions{}))
	if errors.Is(err, ErrNotFound) { // Google's answer, where Amazon's is success
		return nil
	}
	return err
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
	slices.Sort(keys) // a directory bucket lists in no order
	// The iterator ends without a word when it is cancelled, and a short list would pass for missing files.
	return keys, ctx.Err()
}

func (s *s3) URL(key string) string { return "s3://" + path.Join(s.bucket, s.object(key)) }
