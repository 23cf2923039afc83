package deepstore

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"
)

// credentialProviders follows the AWS SDKs, where switching off the machine's role leaves that of a pod or container.
// The client has one provider for all three, which asks the machine only if no variable names another.
func credentialProviders() []credentials.Provider {
	providers := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	ownRole := cmp.Or(os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"), os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI"))
	if ownRole != "" || !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		providers = append(providers, &credentials.IAM{})
	}
	return providers
}

// credentialChain takes the credentials of the first provider that has some. If none has, requests go unsigned, which
// an open bucket accepts. Unlike the client's own chain, it keeps the reasons, to show when a bucket refuses.
type credentialChain struct {
	providers []credentials.Provider
	current   credentials.Provider
	failure   atomic.Pointer[string] // nil while there are credentials
}

func (c *credentialChain) RetrieveWithCredContext(ctx *credentials.CredContext) (credentials.Value, error) {
	reasons := "no credentials were found: AWS_ACCESS_KEY_ID is not set"
	for _, provider := range c.providers {
		value, err := provider.RetrieveWithCredContext(ctx)
		if err != nil {
			reasons += "; " + err.Error()
		} else if value.AccessKeyID != "" {
			c.current = provider
			c.failure.Store(nil)
			return value, nil
		}
	}
	c.current = nil
	c.failure.Store(&reasons)
	return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
}

func (c *credentialChain) Retrieve() (credentials.Value, error) {
	return c.RetrieveWithCredContext(nil)
}

func (c *credentialChain) IsExpired() bool { return c.current == nil || c.current.IsExpired() }

// explain adds to an error why the request went unsigned, if it did.
func (c *credentialChain) explain(err error) error {
	if reasons := c.failure.Load(); reasons != nil {
		return fmt.Errorf("%w (%s)", err, *reasons)
	}
	return err
}

// belowPath sends requests to an endpoint that has a path, which the client does not allow. The signature covers the
// path, so the client must leave requests unsigned, and they are signed here.
type belowPath struct {
	http.RoundTripper
	path, region string
	credentials  *credentials.Credentials
}

func (t belowPath) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = t.path+r.URL.Path, s3utils.EncodePath(t.path)+r.URL.EscapedPath()
	value, _ := t.credentials.GetWithContext(nil) // The chain never fails, and without keys SignV4 does nothing.
	r.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
	return t.RoundTripper.RoundTrip(signer.SignV4(*r, value.AccessKeyID, value.SecretAccessKey, value.SessionToken, t.region))
}
