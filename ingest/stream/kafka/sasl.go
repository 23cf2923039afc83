package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

func parseSASL(client map[string]string) (sasl.Mechanism, error) {
	options := jaasOptions(client["sasl.jaas.config"])
	switch name := strings.ToUpper(client["sasl.mechanism"]); name {
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		return newPasswordMechanism(name, options)
	case "OAUTHBEARER":
		return newOAuthBearer(client, options)
	case "AWS_MSK_IAM":
		return newMSKSigner(client, options), nil
	default:
		return nil, fmt.Errorf("sasl.mechanism is %q: want PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM", name)
	}
}

func newPasswordMechanism(name string, options map[string]string) (sasl.Mechanism, error) {
	algorithm, isSCRAM := map[string]scram.Algorithm{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}[name]
	user, password := options["username"], options["password"]
	if user == "" || password == "" {
		return nil, errors.New(`sasl.jaas.config needs the form: LoginModule required username="…" password="…";`)
	}
	if !isSCRAM {
		return plain.Mechanism{Username: user, Password: password}, nil
	}
	mechanism, err := scram.Mechanism(algorithm, user, password)
	if err != nil { // its text would hold the password
		return nil, errors.New("the username or password in sasl.jaas.config has a character that SCRAM forbids")
	}
	return mechanism, nil
}

var (
	jaasOption = regexp.MustCompile(`([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

// jaasOptions returns the name=value pairs of a JAAS entry. A value is bare, or in either kind of quotes.
func jaasOptions(entry string) map[string]string {
	options := map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(entry, -1) {
		options[match[1]] = jaasEscape.ReplaceAllString(match[2]+match[3], "$1") + match[4]
	}
	return options
}

// withBroker tells a mechanism which broker it logs in to, since MSK's signs that name.
func withBroker(ctx context.Context, address string) context.Context {
	host, _, _ := net.SplitHostPort(address)
	return sasl.WithMetadata(ctx, &sasl.Metadata{Host: host})
}

func (c *conn) authenticate(ctx context.Context, mechanism sasl.Mechanism) error {
	offer, err := call[*saslhandshake.Response](ctx, c, &saslhandshake.Request{Mechanism: mechanism.Name()})
	if err != nil {
		return err
	}
	if offer.ErrorCode != 0 {
		return fmt.Errorf("%w: it offers %v, not %s", brokerError(offer.ErrorCode), offer.Mechanisms, mechanism.Name())
	}
	session, token, err := mechanism.Start(ctx)
	for done := false; err == nil && !done; {
		var reply *saslauthenticate.Response
		if reply, err = call[*saslauthenticate.Response](ctx, c, &saslauthenticate.Request{AuthBytes: token}); err != nil {
			return fmt.Errorf("SASL authentication: %w", err)
		}
		if reply.ErrorCode != 0 {
			return fmt.Errorf("%w: %s", brokerError(reply.ErrorCode), reply.ErrorMessage)
		}
		done, token, err = session.Next(ctx, reply.AuthBytes)
	}
	return err
}
