package decode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/gamaydb/gamay/ingest/javatls"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/secret"
)

// registry is a client of Confluent's schema registry.
type registry struct {
	urls     []*url.URL // tried in turn
	topic    string
	settings map[string]string // without the prefix schema.registry.
}

const (
	maxRegistryReply = 16 << 20
	maxReferences    = 256
	// codeNoSuchSchema is the registry's own word that an id does not exist, unlike a 404 from whatever is in between.
	codeNoSuchSchema = 40403
)

var errNoSuchSchema = errors.New("no such schema")

func registrySettings(properties map[string]string) map[string]string {
	settings := maps.Clone(properties)
	for key, value := range properties {
		if name, ok := strings.CutPrefix(key, "schema.registry."); ok {
			settings[name] = value
		}
	}
	return settings
}

func registryAddresses(decoder config.Decoder) string {
	settings := registrySettings(decoder.Properties)
	return cmp.Or(settings["rest.url"], settings["url"])
}

func newRegistry(decoder config.Decoder) (*registry, error) {
	r := &registry{topic: decoder.Topic, settings: registrySettings(decoder.Properties)}
	for address := range strings.SplitSeq(registryAddresses(decoder), ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("decoder.prop.schema.registry.rest.url must hold the registry's http or https address")
		}
		r.urls = append(r.urls, u)
	}
	if _, err := javatls.Config(r.settings); err != nil {
		return nil, fmt.Errorf("decoder.prop.schema.registry.%w", err)
	}
	return r, nil
}

// registered is the registry's reply, about a schema or about a failure.
type registered struct {
	Schema     string `json:"schema"`
	SchemaType string `json:"schemaType"`
	References []struct {
		Name    string `json:"name"`
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	ErrorCode int    `json:"error_code"`
	Message   string `json:"message"`
}

// namedSchema is a schema's text, with the name by which another refers to it.
type namedSchema struct{ name, text string }

// schema returns the schemas that an id depends on, and then its own.
func (r *registry) schema(ctx context.Context, id uint32, subject, schemaType string) ([]namedSchema, error) {
	// The subject finds a schema in any of the registry's contexts, but a producer may have named its subject otherwise.
	path := []string{"schemas", "ids", fmt.Sprint(id)}
	reply, err := r.get(ctx, url.Values{"subject": {subject}}, path...)
	if err != nil && reply.ErrorCode != 0 {
		reply, err = r.get(ctx, nil, path...)
	}
	switch found := cmp.Or(reply.SchemaType, "AVRO"); {
	case reply.ErrorCode == codeNoSuchSchema:
		return nil, errNoSuchSchema
	case err != nil:
		return nil, err
	case found != schemaType:
		return nil, fmt.Errorf("it is %s, but the table's decoder reads %s", found, schemaType)
	}
	schemas, err := r.references(ctx, reply, map[string]bool{})
	return append(schemas, namedSchema{text: reply.Schema}), err
}

// references returns the schemas that one depends on, each after its own dependencies.
func (r *registry) references(ctx context.Context, schema registered, seen map[string]bool) (schemas []namedSchema, err error) {
	for _, reference := range schema.References {
		key := fmt.Sprint(reference)
		if seen[key] {
			continue
		}
		seen[key] = true
		if len(seen) > maxReferences {
			return nil, fmt.Errorf("it refers to more than %d others", maxReferences)
		}
		// Messages outlive the deletion of the versions that they were written with.
		reply, err := r.get(ctx, url.Values{"deleted": {"true"}},
			"subjects", url.PathEscape(reference.Subject), "versions", fmt.Sprint(reference.Version))
		if err != nil {
			return nil, err
		}
		before, err := r.references(ctx, reply, seen)
		if err != nil {
			return nil, err
		}
		schemas = append(append(schemas, before...), namedSchema{reference.Name, reply.Schema})
	}
	return schemas, nil
}

// get asks each address until one has the schema. An error code stands only if every address gives it.
func (r *registry) get(ctx context.Context, query url.Values, path ...string) (registered, error) {
	var failures error
	code := 0
	for i, base := range r.urls {
		address := base.JoinPath(path...)
		all := address.Query()
		maps.Copy(all, query)
		address.RawQuery = all.Encode()
		reply, err := r.getFrom(ctx, address)
		if err == nil {
			return reply, nil
		}
		failures = errors.Join(failures, secret.InError(err))
		if i == 0 {
			code = reply.ErrorCode
		} else if reply.ErrorCode != code {
			code = codesDiffer
		}
	}
	return registered{ErrorCode: code}, failures
}

// codesDiffer stands for the error code of addresses that disagree.
const codesDiffer = -1

func (r *registry) getFrom(ctx context.Context, address *url.URL) (reply registered, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return reply, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	r.authorize(request)
	client, err := javatls.HTTPClient(r.settings)
	if err != nil {
		return reply, err
	}
	response, err := client.Do(request)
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

func (r *registry) authorize(request *http.Request) {
	user, password, isBasic := strings.Cut(r.settings["basic.auth.user.info"], ":")
	token := r.settings["bearer.auth.token"]
	switch {
	case isBasic:
		request.SetBasicAuth(user, password)
	case token != "":
		request.Header.Set("Authorization", "Bearer "+token)
	}
}
