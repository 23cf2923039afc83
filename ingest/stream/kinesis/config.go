package kinesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/kinesis"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/gamaydb/gamay/ingest/stream/streamconf"
)

const maxRecords = 10_000 // Kinesis's own limit for one call

type config struct {
	streamconf.Common
	region, endpoint     string
	accessKey, secretKey string // empty for the SDK's usual search: environment, profile, the machine's role
	role, externalID     string
	records              int32
	interval             time.Duration // between one reader's calls; a shard takes five a second from all readers
}

func parseConfig(settings map[string]string) (c config, err error) {
	if c.Common, err = streamconf.Parse(settings, "stream.kinesis."); err != nil {
		return c, err
	}
	if c.region, err = streamconf.Required(settings, "region"); err != nil {
		return c, err
	}
	c.endpoint, c.accessKey, c.secretKey = settings["endpoint"], settings["accessKey"], settings["secretKey"]
	if (c.accessKey == "") != (c.secretKey == "") {
		return c, errors.New("the stream config needs both accessKey and secretKey, or neither")
	}
	if strings.EqualFold(settings["iamRoleBasedAccessEnabled"], "true") {
		if c.role, err = streamconf.Required(settings, "roleArn"); err != nil {
			return c, err
		}
		c.externalID = settings["externalId"]
	}
	limit := cmp.Or(settings["requests_per_second_limit"], "1")
	rate, err := strconv.ParseFloat(limit, 64)
	if valid := err == nil && rate >= 0.01; !valid {
		return c, fmt.Errorf("requests_per_second_limit is %q: want a number of at least 0.01", limit)
	}
	c.interval = time.Duration(float64(time.Second) / rate)
	c.records, err = streamconf.Positive(settings, "maxRecordsToFetch", maxRecords)
	c.records = min(c.records, maxRecords)
	return c, err
}

func (c *config) newClient(ctx context.Context) (*kinesis.Client, error) {
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(c.region),
		awsconfig.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(c.ConnectTimeout)),
	}
	if c.accessKey != "" {
		options = append(options, awsconfig.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(c.accessKey,
			c.secretKey, "")))
	}
	base, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, err
	}
	if c.role != "" {
		base.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base), c.role,
			func(o *stscreds.AssumeRoleOptions) {
				if c.externalID != "" {
					o.ExternalID = &c.externalID
				}
			}))
	}
	return kinesis.NewFromConfig(base, func(o *kinesis.Options) {
		if c.endpoint != "" {
			o.BaseEndpoint = &c.endpoint
		}
		// Throttling is routine when replicas share a shard, so retries have no quota to use up.
		o.Retryer = retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.MaxBackoff, o.RateLimiter = 5, min(2*c.interval, 2*time.Second), ratelimit.None
		})
	}), nil
}
