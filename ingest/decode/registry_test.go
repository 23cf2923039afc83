package decode

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"github.com/gamaydb/gamay/internal/config"
)

const (
	orderV1 = `{"type": "record", "name": "Order", "fields": [{"name": "id", "type": "int"}, {"name": "town", "type": "string"}]}`
	orderV2 = `{"type": "record", "name": "Order", "fields": [{"name": "city", "aliases": ["town"], "type": "string"},
		{"name": "total", "type": %s}, {"name": "id", "type": "long"}]}`
	money = `{"type": "record", "name": "Money", "namespace": "common", "fields": [{"name": "cents", "type": "long"}]}`
)

func framed(id uint32, datum string) string {
	return string(binary.BigEndian.AppendUint32([]byte{0}, id)) + datum
}

// newTestRegistry serves the schemas above, unless fault holds a handler.
func newTestRegistry(t *testing.T, fault *atomic.Pointer[http.HandlerFunc], requests *atomic.Int32) string {
	replies := map[string]any{
		"/schemas/ids/1": map[string]any{"schema": orderV1},
		"/schemas/ids/2": map[string]any{
			"schema": fmt.Sprintf(orderV2, `"common.Money"`), "references": []any{map[string]any{"subject": "common/money", "version": 3}},
		},
		"/schemas/ids/3":                      map[string]any{"schema": "syntax = 'proto3';", "schemaType": "PROTOBUF"},
		"/schemas/ids/4":                      map[string]any{"schema": `"string"`},
		"/schemas/ids/5":                      map[string]any{"schema": fmt.Sprintf(orderV2, `"Unknown"`)},
		"/schemas/ids/6?subject=orders-value": map[string]any{"schema": orderV1},
		"/schemas/ids/7?":                     map[string]any{"schema": orderV1},
		"/subjects/common/money/versions/3?deleted=true": map[string]any{"schema": money},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		reply := replies[r.URL.Path+"?"+r.URL.RawQuery]
		if reply == nil {
			reply = replies[r.URL.Path]
		}
		switch user, password, _ := r.BasicAuth(); {
		case fault.Load() != nil:
			(*fault.Load())(w, r)
			return
		case user != "reader" || password != "hush":
			w.WriteHeader(http.StatusUnauthorized)
		case reply == nil:
			w.WriteHeader(http.StatusNotFound)
			reply = map[string]any{"error_code": 40403, "message": "Schema not found"}
		}
		if err := json.NewEncoder(w).Encode(reply); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func newRegistryDecoder(t *testing.T, url string) *testDecoder {
	return newTestDecoder(t, "id town total", config.ConfluentAvro,
		map[string]string{"schema.registry.rest.url": url, "schema.registry.basic.auth.user.info": "reader:hush"})
}

func TestSchemasEvolveThroughTheRegistry(t *testing.T) {
	var requests atomic.Int32
	d := newRegistryDecoder(t, newTestRegistry(t, new(atomic.Pointer[http.HandlerFunc]), &requests))
	older := framed(1, encodeAvro(t, orderV1, map[string]any{"id": 1, "town": "Oslo"}))
	newer := framed(2, encodeAvro(t, fmt.Sprintf(orderV2, money),
		map[string]any{"id": 1 << 40, "city": "Lima", "total": map[string]any{"cents": 5}}))
	for range 2 {
		for message, want := range map[string]string{older: "1 Oslo null", newer: `1099511627776 Lima {"cents":5}`} {
			if got, err := d.decode(t.Context(), message); err != nil || got != want {
				t.Errorf("got %s, %v, want %s", got, err, want)
			}
		}
	}
	if requests.Load() != 3 {
		t.Errorf("%d requests for two schemas and a reference", requests.Load())
	}
	for message, reason := range map[string]string{
		`{"id": 1}`: "zero byte", framed(1, "\x02"): "too soon",
	} {
		if _, err := d.decode(t.Context(), message); err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q gave %v, want it rejected for %q", message, err, reason)
		}
	}
}

func TestFailingRegistryMakesTheMessageWait(t *testing.T) {
	var fault atomic.Pointer[http.HandlerFunc]
	url := newTestRegistry(t, &fault, new(atomic.Int32))
	message := framed(1, encodeAvro(t, orderV1, map[string]any{"id": 1, "town": "Oslo"}))
	d := newRegistryDecoder(t, strings.Replace(url, "//", "//reader:hush@", 1))
	var giveUp atomic.Pointer[context.CancelFunc]
	for name, handler := range map[string]http.HandlerFunc{
		"server error":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"expired login":   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"a proxy's 404":   http.NotFound,
		"a login page":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"redirect":        func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/schemas/ids/2", http.StatusFound) },
		"lost connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"no answer":       func(_ http.ResponseWriter, r *http.Request) { (*giveUp.Load())(); <-r.Context().Done() },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		giveUp.Store(&cancel)
		fault.Store(&handler)
		if _, err := d.decode(ctx, message); !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", name, err)
		}
		cancel()
	}
	fault.Store(nil)
	if got, err := d.decode(t.Context(), message); err != nil || got != "1 Oslo null" {
		t.Errorf("once the registry was back: %s, %v", got, err)
	}
}

func TestSchemaIsUnknownOnlyIfEveryRegistrySaysSo(t *testing.T) {
	var fault atomic.Pointer[http.HandlerFunc]
	fault.Store(new(http.HandlerFunc(http.NotFound)))
	broken := newTestRegistry(t, &fault, new(atomic.Int32))
	d := newRegistryDecoder(t, broken+","+newTestRegistry(t, new(atomic.Pointer[http.HandlerFunc]), new(atomic.Int32)))
	if _, err := d.decode(t.Context(), framed(1, "\x02\x00")); err != nil {
		t.Error(err)
	}
	if _, err := d.decode(t.Context(), framed(9, "")); !errors.Is(err, ErrUnavailable) {
		t.Error(err)
	}
}

func TestSchemaIsFoundWithItsSubjectOrWithout(t *testing.T) {
	d := newRegistryDecoder(t, newTestRegistry(t, new(atomic.Pointer[http.HandlerFunc]), new(atomic.Int32)))
	for _, id := range []uint32{6, 7} {
		if got, err := d.decode(t.Context(), framed(id, "\x02\x02x")); err != nil || got != "1 x null" {
			t.Errorf("schema %d gave %s, %v", id, got, err)
		}
	}
}

func TestUnusableSchemaMakesTheMessageWait(t *testing.T) {
	d := newRegistryDecoder(t, newTestRegistry(t, new(atomic.Pointer[http.HandlerFunc]), new(atomic.Int32)))
	for id, reason := range map[uint32]string{3: "PROTOBUF", 4: "not that of a record", 5: `unknown type "Unknown"`} {
		if _, err := d.decode(t.Context(), framed(id, "")); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), reason) {
			t.Errorf("schema %d gave %v, want a wait for %q", id, err, reason)
		}
	}
}

func TestMissingSchemaIsBlamedOnTheMessageOnlyOnceItHasLasted(t *testing.T) {
	var fault atomic.Pointer[http.HandlerFunc]
	d := newRegistryDecoder(t, newTestRegistry(t, &fault, new(atomic.Int32)))
	fault.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error_code": 40403}`, http.StatusNotFound)
	})))
	for _, id := range []uint32{1, 9} {
		if _, err := d.decode(t.Context(), framed(id, "\x02\x02x")); !errors.Is(err, ErrUnavailable) {
			t.Errorf("schema %d at a lagging follower gave %v", id, err)
		}
	}
	fault.Store(nil)
	if got, err := d.decode(t.Context(), framed(1, "\x02\x02x")); err != nil || got != "1 x null" {
		t.Errorf("once the follower had caught up: %s, %v", got, err)
	}
	avro, _ := d.message.(confluentAvroMessage)
	avro.schemas.missingSince[9] = time.Now().Add(-maxRegistryLag)
	if _, err := d.decode(t.Context(), framed(9, "")); err == nil || errors.Is(err, ErrUnavailable) {
		t.Errorf("a schema that stays missing gave %v", err)
	}
}

func TestRegistryTakesJavaStoresAndAClientCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"schema": orderV1})
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	certificate, password := keystore.Certificate{Type: "X509", Content: server.Certificate().Raw}, []byte("changeit")
	store, file := keystore.New(), new(bytes.Buffer)
	path := filepath.Join(t.TempDir(), "store.jks")
	err = errors.Join(err,
		store.SetTrustedCertificateEntry("server", keystore.TrustedCertificateEntry{Certificate: certificate}),
		store.SetPrivateKeyEntry("client", keystore.PrivateKeyEntry{PrivateKey: key, CertificateChain: []keystore.Certificate{certificate}}, password),
		store.Store(file, password))
	if err := errors.Join(err, os.WriteFile(path, file.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	properties := map[string]string{"schema.registry.rest.url": server.URL}
	for _, kind := range []string{"truststore", "keystore"} {
		properties["schema.registry.ssl."+kind+".location"], properties["schema.registry.ssl."+kind+".password"] = path, string(password)
		_, err := newTestDecoder(t, "id", config.ConfluentAvro, properties).decode(t.Context(), framed(1, "\x02\x02x"))
		if (err == nil) != (kind == "keystore") {
			t.Errorf("with stores up to the %s: %v", kind, err)
		}
	}
}
