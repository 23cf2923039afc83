package kafka

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/gamaydb/gamay/internal/testkit/kafkatest"
	"github.com/gamaydb/gamay/internal/testkit/sourcetest"
)

// guardedTopic returns a topic that holds "a", on a broker that judges each login by its mechanism and first message.
func guardedTopic(t *testing.T, accepts func(mechanism, message string) bool) *kafkatest.Topic {
	cluster := kafkatest.Fake(t)
	var mechanism string
	cluster.ControlKey(int16(kmsg.SASLHandshake), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		mechanism = request.(*kmsg.SASLHandshakeRequest).Mechanism
		return request.ResponseKind(), nil, true
	})
	cluster.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		reply := &kmsg.SASLAuthenticateResponse{Version: request.GetVersion()}
		if !accepts(mechanism, string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)) {
			reply.ErrorCode = 58
		}
		return reply, nil, true
	})
	topic := kafkatest.NewTopic(t, cluster.ListenAddrs()[0], 1)
	topic.Produce(0, "a")
	return topic
}

// expectLogin reads the topic, or else expects to be refused for a reason.
func expectLogin(t *testing.T, topic *kafkatest.Topic, refusal string, settings ...string) {
	t.Helper()
	settings = append(settings, "security.protocol=SASL_PLAINTEXT")
	if refusal == "" {
		playAll(t, topic, settings...).Expect("a")
		return
	}
	source, err := Open(topic.Settings(settings...))
	if err == nil {
		defer source.Close()
		_, err = source.Partitions(sourcetest.Context(t))
	}
	if text := fmt.Sprint(err); !strings.Contains(text, refusal) || strings.Contains(text, "hush") {
		t.Errorf("%v gave %v, want %q", settings, err, refusal)
	}
}

func TestOAuthTokensComeFromAnEndpointOrAFile(t *testing.T) {
	var requests atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		id, secret, _ := r.BasicAuth()
		if id != "reader" || secret != "hush" || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "a b" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "echo": %q}`, secret)
			return
		}
		fmt.Fprintf(w, `{"access_token": "a.b.c", "token_type": "Bearer"%s}`, map[string]string{"/hour": `, "expires_in": 3600`}[r.URL.Path])
	}))
	defer issuer.Close()
	topic := guardedTopic(t, func(mechanism, message string) bool {
		return mechanism == "OAUTHBEARER" && message == "n,,\x01auth=Bearer a.b.c\x01logicalCluster=one\x01\x01"
	})
	login := func(refusal, endpoint, secret string) {
		t.Helper()
		requests.Store(0)
		expectLogin(t, topic, refusal, "sasl.mechanism=OAUTHBEARER", tokenEndpointKey+"="+endpoint,
			`sasl.jaas.config=Module required clientId="reader" clientSecret="`+secret+`" scope="a b" extension_logicalCluster="one";`)
	}
	login("", issuer.URL+"/hour", "hush")
	if requests.Load() != 1 {
		t.Errorf("a token that lasts an hour was asked for %d times", requests.Load())
	}
	login("", issuer.URL+"/unstated", "hush")
	if requests.Load() < 2 {
		t.Error("a token of no stated life served two connections")
	}
	login("401 Unauthorized invalid_client", issuer.URL, "hush-hush")
	login("clientSecret", issuer.URL, "")
	login("needs "+tokenEndpointKey, "", "hush")

	path := filepath.Join(t.TempDir(), "token")
	for content, refusal := range map[string]string{"a.b.c\n": "", "a.b.d": "SASL authentication failed", "key=hush": "does not hold a JSON Web Token"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		login(refusal, "file://"+path, "")
	}
}

// isSigned checks a request to connect by the steps of AWS's Signature Version 4, without its SDK.
func isSigned(host string, query url.Values, secrets map[string]string) bool {
	key, scope, _ := strings.Cut(query.Get("X-Amz-Credential"), "/")
	signature := query.Get("X-Amz-Signature")
	query.Del("X-Amz-Signature")
	query.Del("User-Agent")
	request := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", query.Encode(), host, sha256.Sum256(nil))
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", query.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(request)))
	sum := []byte("AWS4" + secrets[key+query.Get("X-Amz-Security-Token")])
	for _, part := range append(strings.Split(scope, "/"), text) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	return fmt.Sprintf("%x", sum) == signature && query.Get("Action") == "kafka-cluster:Connect" &&
		strings.HasSuffix(scope, "/eu-west-1/kafka-cluster/aws4_request")
}

// acceptsIAM returns the judge of a broker that knows secrets, each by its access key and session token.
func acceptsIAM(secrets map[string]string) func(mechanism, message string) bool {
	return func(mechanism, message string) bool {
		if mechanism == "OAUTHBEARER" {
			text, _ := base64.RawURLEncoding.DecodeString(strings.Trim(strings.TrimPrefix(message, "n,,\x01auth=Bearer "), "\x01"))
			address, err := url.Parse(string(text))
			return err == nil && address.Query().Has("User-Agent") && isSigned("kafka.eu-west-1.amazonaws.com", address.Query(), secrets)
		}
		var payload map[string]string
		err := json.Unmarshal([]byte(message), &payload)
		query := url.Values{}
		for name := range strings.FieldsSeq(`Action X-Amz-Algorithm X-Amz-Credential X-Amz-Date X-Amz-Expires X-Amz-Security-Token
			X-Amz-SignedHeaders X-Amz-Signature`) {
			if value := payload[strings.ToLower(name)]; value != "" {
				query.Set(name, value)
			}
		}
		return err == nil && mechanism == "AWS_MSK_IAM" && payload["version"] == "2020_10_22" && payload["host"] == "127.0.0.1" &&
			isSigned("127.0.0.1", query, secrets)
	}
}

// useStaticAWS leaves the SDK one identity, and a token service on loopback that lends it the role "reader".
func useStaticAWS(t *testing.T) {
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("RoleArn") != "reader" || r.FormValue("ExternalId") != "shop" {
			http.Error(w, `<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>`, http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role</AccessKeyId><SecretAccessKey>lent</SecretAccessKey>
			<SessionToken>+session/</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	t.Cleanup(sts.Close)
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "hush", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "",
		"AWS_DEFAULT_REGION": "", "AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL_STS": sts.URL,
	} {
		t.Setenv(name, value)
	}
}

func TestMSKGetsAValidSignature(t *testing.T) {
	useStaticAWS(t)
	own, role := guardedTopic(t, acceptsIAM(map[string]string{"own": "hush"})), guardedTopic(t, acceptsIAM(map[string]string{"role+session/": "lent"}))
	for _, mechanism := range []string{"AWS_MSK_IAM", "OAUTHBEARER"} {
		login := func(topic *kafkatest.Topic, refusal, region, options string) {
			t.Helper()
			expectLogin(t, topic, refusal, "sasl.mechanism="+mechanism, "region="+region, "sasl.jaas.config=Module required "+options+";",
				"sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler")
		}
		login(own, "", "eu-west-1", "")
		login(own, "set region", "", "")
		login(own, "SASL authentication failed", "eu-west-1", `awsRoleAccessKeyId="own" awsRoleSecretAccessKey="other"`)
		login(role, "", "eu-west-1", `awsRoleArn="reader" awsRoleExternalId="shop"`)
		login(role, "AccessDenied", "eu-west-1", `awsRoleArn="writer"`)
	}
}

// Signing makes no connection, so these names are never looked up.
func TestMSKRegionComesFromTheBrokersName(t *testing.T) {
	useStaticAWS(t)
	for _, host := range []string{"b-1.shop.c2.kafka.eu-west-1.amazonaws.com", "boot-a.c1.kafka-serverless.eu-west-1.amazonaws.com"} {
		_, message, err := newMSKSigner(nil, nil).Start(sasl.WithMetadata(t.Context(), &sasl.Metadata{Host: host}))
		if err != nil || !strings.Contains(string(message), "/eu-west-1/kafka-cluster/") {
			t.Errorf("%s gave %s, %v", host, message, err)
		}
	}
}
