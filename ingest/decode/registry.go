package decode

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/gamaydb/gamay/format/vector"
)

// registryMessage reads Avro in Confluent's framing: a zero byte, the id of the writer's schema, and the record.
type registryMessage struct {
	record   *Record
	registry *registry
	// decoders holds every schema that has been fetched. An id never changes its meaning.
	decoders map[uint32]*Avro
}

const frameSize = 5

func newRegistryMessage(record *Record, properties map[string]string) (Message, error) {
	registry, err := newRegistry(properties)
	if err != nil {
		return nil, err
	}
	return &registryMessage{record: record, registry: registry, decoders: map[uint32]*Avro{}}, nil
}

func (d *registryMessage) DecodeMessage(ctx context.Context, message string) error {
	if len(message) < frameSize || message[0] != 0 {
		return errors.New("it does not start with a zero byte and a schema id, as Confluent's framing does")
	}
	id := binary.BigEndian.Uint32(vector.UnsafeBytes(message[1:]))
	if d.decoders[id] == nil {
		schema, err := d.registry.schema(ctx, id)
		if err != nil {
			return err
		}
		d.decoders[id] = NewAvro(d.record, schema)
	}
	return d.decoders[id].decodeAll(message[frameSize:])
}

// registry is a client of Confluent's schema registry.
type registry struct {
	urls          []*url.URL // tried in turn
	authorization func(*http.Request)
	client        http.Client
}

const (
	registryTimeout  = 10 * time.Second
	maxRegistryReply = 16 << 20
	maxReferences    = 256
	// codeNoSuchSchema is the registry's own word that an id does not exist, unlike a 404 from whatever is in between.
	codeNoSuchSchema = 40403
)

func newRegistry(properties map[string]string) (*registry, error) {
	get := func(key string) string { return cmp.Or(properties["schema.registry."+key], properties[key]) }
	r := &registry{authorization: func(*http.Request) {}}
	for address := range strings.SplitSeq(cmp.Or(get("rest.url"), get("url")), ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("decoder.prop.schema.registry.rest.url must hold the registry's http or https address")
		}
		r.urls = append(r.urls, u)
	}
	if user, password, ok := strings.Cut(get("basic.auth.user.info"), ":"); ok {
		r.authorization = func(request *http.Request) { request.SetBasicAuth(user, password) }
	} else if token := get("bearer.auth.token"); token != "" {
		r.authorization = func(request *http.Request) { request.Header.Set("Authorization", "Bearer "+token) }
	}
	trust, err := registryTLS(get)
	if err != nil {
		return nil, err
	}
	r.client = http.Client{
		Timeout:       registryTimeout,
		Transport:     &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return r, nil
}

func registryTLS(get func(key string) string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	certificates := []byte(get("ssl.truststore.certificates"))
	if path := get("ssl.truststore.location"); path != "" {
		var err error
		if certificates, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("schema.registry.ssl.truststore.location: %w", err)
		}
	}
	if len(certificates) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, errors.New("the schema registry's trust store holds no certificate in PEM form")
		}
	}
	return config, nil
}

// registered is the registry's reply, about a schema or about a failure.
type registered struct {
	Schema     string `json:"schema"`
	SchemaType string `json:"schemaType"`
	References []struct {
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	ErrorCode int    `json:"error_code"`
	Message   string `json:"message"`
}

// schema fetches a schema. Only the registry's own answer about it can be blamed on the message.
func (r *registry) schema(ctx context.Context, id uint32) (*AvroSchema, error) {
	reply, err := r.get(ctx, "schemas", "ids", fmt.Sprint(id))
	switch {
	case reply.ErrorCode == codeNoSuchSchema:
		return nil, fmt.Errorf("the registry has no schema with the id %d", id)
	case err == nil && reply.SchemaType != "" && reply.SchemaType != "AVRO":
		return nil, fmt.Errorf("schema %d is %s, not Avro", id, reply.SchemaType)
	}
	var references []string
	if err == nil {
		references, err = r.references(ctx, reply, map[string]bool{})
	}
	if err != nil {
		return nil, fmt.Errorf("%w: fetching schema %d from the registry: %w", ErrUnavailable, id, err)
	}
	schema, err := ParseAvroSchema(reply.Schema, references...)
	if err != nil {
		return nil, fmt.Errorf("schema %d: %w", id, err)
	}
	return schema, nil
}

// references returns the schemas that one depends on, each after its own dependencies.
func (r *registry) references(ctx context.Context, schema registered, seen map[string]bool) (texts []string, err error) {
	for _, reference := range schema.References {
		key := fmt.Sprint(reference)
		if seen[key] {
			continue
		}
		seen[key] = true
		if len(seen) > maxReferences {
			return nil, fmt.Errorf("it refers to more than %d others", maxReferences)
		}
		reply, err := r.get(ctx, "subjects", url.PathEscape(reference.Subject), "versions", fmt.Sprint(reference.Version))
		if err != nil {
			return nil, err
		}
		before, err := r.references(ctx, reply, seen)
		if err != nil {
			return nil, err
		}
		texts = append(append(texts, before...), reply.Schema)
	}
	return texts, nil
}

// get asks each address until one has the schema. A reply that it is missing stands only if every address agrees,
// since one of them may lag.
func (r *registry) get(ctx context.Context, path ...string) (reply registered, err error) {
	var failures error
	agreed := true
	for _, base := range r.urls {
		if reply, err = r.getFrom(ctx, base.JoinPath(path...)); err == nil {
			return reply, nil
		}
		failures, agreed = errors.Join(failures, err), agreed && reply.ErrorCode == codeNoSuchSchema
	}
	if !agreed {
		reply = registered{}
	}
	return reply, failures
}

func (r *registry) getFrom(ctx context.Context, address *url.URL) (reply registered, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return reply, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	r.authorization(request)
	response, err := r.client.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxRegistryReply)).Decode(&reply)
	switch {
	case response.StatusCode != http.StatusOK:
		return reply, fmt.Errorf("%s answered %s %.200s", address.Redacted(), response.Status, reply.Message)
	case err != nil || reply.Schema == "":
		return reply, fmt.Errorf("%s did not answer with a schema", address.Redacted())
	}
	return reply, nil
}
