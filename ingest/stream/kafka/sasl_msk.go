package kafka

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/segmentio/kafka-go/sasl"
)

// mskSigner proves an IAM identity to Amazon MSK, by signing a request that is never sent. It is the SASL mechanism
// AWS_MSK_IAM, and also makes tokens for OAUTHBEARER. Its context must hold the broker's sasl.Metadata.
type mskSigner struct {
	region  string            // empty if the config names none
	options map[string]string // of the JAAS entry

	mu  sync.Mutex
	aws *aws.Config // loaded at first use, and then renewing its credentials by itself
}

const (
	mskService = "kafka-cluster"
	// credentialsTimeout bounds the search for credentials, which may ask several services.
	credentialsTimeout = 30 * time.Second
)

var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com`)

func newMSKSigner(client, options map[string]string) *mskSigner {
	return &mskSigner{region: client["region"], options: options}
}

func (s *mskSigner) Name() string { return "AWS_MSK_IAM" }

func (s *mskSigner) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	signed, err := s.sign(ctx, func(broker, _ string) string { return broker })
	if err != nil {
		return nil, nil, err
	}
	payload := map[string]string{"version": "2020_10_22", "host": signed.Host, "user-agent": "gamay"}
	for key, values := range signed.Query() {
		payload[strings.ToLower(key)] = values[0]
	}
	text, err := json.Marshal(payload)
	return s, text, err
}

// Next takes the broker's answer, which only says that it has accepted.
func (s *mskSigner) Next(context.Context, []byte) (done bool, response []byte, err error) {
	return true, nil, nil
}

func (s *mskSigner) token(ctx context.Context) (string, error) {
	signed, err := s.sign(ctx, func(_, region string) string { return "kafka." + region + ".amazonaws.com" })
	if err != nil {
		return "", err
	}
	return base64.RawURLEncoding.EncodeToString([]byte(signed.String() + "&User-Agent=gamay")), nil
}

// sign returns the presigned address of a request to connect.
func (s *mskSigner) sign(ctx context.Context, host func(broker, region string) string) (*url.URL, error) {
	ctx, cancel := context.WithTimeout(ctx, credentialsTimeout)
	defer cancel()
	broker := sasl.MetadataFromContext(ctx).Host
	config, err := s.load(ctx, broker)
	if err != nil {
		return nil, err
	}
	identity, err := config.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, fmt.Errorf("getting AWS credentials: %w", err)
	}
	query := url.Values{"Action": {mskService + ":Connect"}, "X-Amz-Expires": {"900"}}
	address := &url.URL{Scheme: "https", Host: host(broker, config.Region), Path: "/", RawQuery: query.Encode()}
	request, emptyBody := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{}}, fmt.Sprintf("%x", sha256.Sum256(nil))
	signed, _, err := signer.NewSigner().PresignHTTP(ctx, identity, request, emptyBody, mskService, config.Region, time.Now())
	if err != nil {
		return nil, err
	}
	return url.Parse(signed)
}

func (s *mskSigner) load(ctx context.Context, broker string) (*aws.Config, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.aws != nil {
		return s.aws, nil
	}
	region := s.region
	if match := mskHost.FindStringSubmatch(broker); match != nil {
		region = cmp.Or(region, match[1])
	}
	config, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(region), awsconfig.WithSharedConfigProfile(s.options["awsProfileName"]))
	if err != nil {
		return nil, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	if config.Region == "" {
		return nil, errors.New("the broker's name does not show its AWS region: set region in the stream config")
	}
	if key := s.options["awsRoleAccessKeyId"]; key != "" {
		config.Credentials = credentials.NewStaticCredentialsProvider(key, s.options["awsRoleSecretAccessKey"], s.options["awsRoleSessionToken"])
	}
	if s.options["awsRoleArn"] != "" {
		config.Credentials = s.assumeRole(config)
	}
	s.aws = &config
	return s.aws, nil
}

func (s *mskSigner) assumeRole(base aws.Config) aws.CredentialsProvider {
	base.Region = cmp.Or(s.options["awsStsRegion"], base.Region)
	role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(base), s.options["awsRoleArn"], func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(s.options["awsRoleSessionName"], "gamay")
		if id := s.options["awsRoleExternalId"]; id != "" {
			o.ExternalID = &id
		}
	})
	// A broker's session ends with its credentials, so those that are about to expire are renewed early.
	return aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}
