package kafka

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/gamaydb/gamay/ingest/javatls"
)

// oauthBearer is the SASL mechanism of RFC 7628. A broker ends a connection whose token has expired, and the next
// connection brings a new one.
type oauthBearer struct {
	token      func(context.Context) (string, error)
	extensions string // as they are sent
}

const tokenEndpointKey = "sasl.oauthbearer.token.endpoint.url"

func newOAuthBearer(client, options map[string]string) (_ sasl.Mechanism, err error) {
	m := &oauthBearer{}
	for _, option := range slices.Sorted(maps.Keys(options)) {
		name, isExtension := strings.CutPrefix(strings.Replace(option, "unsecuredLoginExtension_", "extension_", 1), "extension_")
		if isExtension {
			m.extensions += name + "=" + options[option] + "\x01"
		}
	}
	handler := client["sasl.login.callback.handler.class"]
	switch {
	case strings.HasSuffix(handler, "IAMOAuthBearerLoginCallbackHandler"):
		m.token = newMSKSigner(client, options).token
	case client[tokenEndpointKey] != "":
		m.token, err = tokensFromEndpoint(client, options)
	case options["unsecuredLoginStringClaim_sub"] != "":
		m.token, err = unsecuredTokens(options)
	default:
		err = errors.New("OAUTHBEARER needs " + tokenEndpointKey)
	}
	return m, err
}

func (m *oauthBearer) Name() string { return "OAUTHBEARER" }

func (m *oauthBearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := m.token(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("getting an OAuth token: %w", err)
	}
	return m, []byte("n,,\x01auth=Bearer " + token + "\x01" + m.extensions + "\x01"), nil
}

// Next takes the broker's answer, which is empty unless it refuses the token.
func (m *oauthBearer) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	if len(challenge) > 0 {
		return false, nil, fmt.Errorf("SASL authentication failed: the broker refuses the OAuth token: %.200s", challenge)
	}
	return true, nil, nil
}

func tokensFromEndpoint(client, options map[string]string) (func(context.Context) (string, error), error) {
	address, err := url.Parse(client[tokenEndpointKey])
	switch {
	case err == nil && address.Scheme == "file":
		return func(context.Context) (string, error) { return readTokenFile(cmp.Or(address.Path, address.Opaque)) }, nil
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New(tokenEndpointKey + " must be an https, http or file address")
	}
	issuer := &tokenIssuer{tls: options, config: clientcredentials.Config{
		TokenURL:     address.String(),
		ClientID:     cmp.Or(client["sasl.oauthbearer.client.credentials.client.id"], options["clientId"]),
		ClientSecret: cmp.Or(client["sasl.oauthbearer.client.credentials.client.secret"], options["clientSecret"]),
		Scopes:       strings.Fields(cmp.Or(client["sasl.oauthbearer.scope"], options["scope"])),
		AuthStyle:    oauth2.AuthStyleInHeader,
	}}
	if issuer.config.ClientID == "" || issuer.config.ClientSecret == "" {
		return nil, errors.New(`sasl.jaas.config needs the form: OAuthBearerLoginModule required clientId="…" clientSecret="…";`)
	}
	if _, err := javatls.Config(options); err != nil {
		return nil, fmt.Errorf("sasl.jaas.config: %w", err)
	}
	return issuer.token, nil
}

// tokenIssuer gets tokens by OAuth's client credentials grant.
type tokenIssuer struct {
	config clientcredentials.Config
	tls    map[string]string

	mu      sync.Mutex
	current string
	renewAt time.Time
}

func (i *tokenIssuer) token(ctx context.Context) (string, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if time.Now().Before(i.renewAt) {
		return i.current, nil
	}
	client, err := javatls.HTTPClient(i.tls)
	if err != nil {
		return "", err
	}
	token, err := i.config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose own text holds the whole reply
		return "", fmt.Errorf("the token endpoint answered %s %.100s %.200s", refusal.Response.Status, refusal.ErrorCode, refusal.ErrorDescription)
	}
	if err != nil {
		return "", err
	}
	// A token is used for half of its life, so that a connection gets the other half. One of no stated life is used once.
	i.current, i.renewAt = token.AccessToken, time.Now().Add(time.Until(token.Expiry)/2)
	return i.current, nil
}

var jsonWebToken = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]*$`)

// readTokenFile reads a token that another program renews. Any other content is kept from the broker.
func readTokenFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 1<<20))
	token := strings.TrimSpace(string(text))
	if err == nil && !jsonWebToken.MatchString(token) {
		return "", fmt.Errorf("%s does not hold a JSON Web Token", path)
	}
	return token, err
}

// unsecuredTokens makes the unsigned tokens that Kafka takes unless it is set up for an issuer.
func unsecuredTokens(options map[string]string) (func(context.Context) (string, error), error) {
	lifetime, err := strconv.ParseInt(cmp.Or(options["unsecuredLoginLifetimeSeconds"], "3600"), 10, 32)
	if err != nil {
		return nil, errors.New("unsecuredLoginLifetimeSeconds in sasl.jaas.config is not a whole number")
	}
	return func(context.Context) (string, error) {
		now := time.Now().Unix()
		claims := map[string]any{"iat": now, "exp": now + lifetime}
		for option, value := range options {
			if name, ok := strings.CutPrefix(option, "unsecuredLoginStringClaim_"); ok {
				claims[name] = value
			} else if name, ok := strings.CutPrefix(option, "unsecuredLoginListClaim_"); ok && value != "" {
				claims[name] = strings.Split(value[1:], value[:1]) // its first character is the separator
			}
		}
		payload, err := json.Marshal(claims)
		encode := base64.RawURLEncoding.EncodeToString
		return encode([]byte(`{"alg":"none"}`)) + "." + encode(payload) + ".", err
	}, nil
}
