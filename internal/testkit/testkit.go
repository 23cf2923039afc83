// Package testkit gives integration tests the addresses of real servers. They come from the environment:
//
//	.ci/services start && eval "$(.ci/services env)"
//
// A test that needs a server that is not there fails. It never skips.
package testkit

import (
	"os"
	"testing"
)

// The credentials of the throwaway servers that .ci/services starts on loopback.
const (
	AccessKey = "testkey"    // S3 and Kinesis; also the Kafka user
	SecretKey = "testsecret" // likewise; also the password of Kafka's key and trust stores
)

// Kafka returns the host:port of a broker's plain listener.
func Kafka(t testing.TB) string { return get(t, "GAMAY_TEST_KAFKA", "kafka") }

// KafkaSASL returns the host:port of the same broker's listener for SASL over TLS.
func KafkaSASL(t testing.TB) string { return get(t, "GAMAY_TEST_KAFKA_SASL", "kafka") }

// KafkaMutualTLS returns the host:port of its listener that requires a client certificate.
func KafkaMutualTLS(t testing.TB) string { return get(t, "GAMAY_TEST_KAFKA_MTLS", "kafka") }

// Certificates returns the folder of the key and trust stores that go with the TLS listeners.
func Certificates(t testing.TB) string { return get(t, "GAMAY_TEST_CERTIFICATES", "kafka") }

// ZooKeeper returns the host:port of a ZooKeeper server. Tests share it, so use a chroot of your own.
func ZooKeeper(t testing.TB) string { return get(t, "GAMAY_TEST_ZOOKEEPER", "zookeeper") }

// S3 returns the URL of a MinIO server. Tests share it, so use a bucket of your own.
func S3(t testing.TB) string { return get(t, "GAMAY_TEST_S3", "minio") }

// Pulsar returns the pulsar:// URL of a broker.
func Pulsar(t testing.TB) string { return get(t, "GAMAY_TEST_PULSAR", "pulsar") }

// PulsarAdmin returns the URL of the same broker's HTTP API.
func PulsarAdmin(t testing.TB) string { return get(t, "GAMAY_TEST_PULSAR_ADMIN", "pulsar") }

// Kinesis returns the URL of a kinesalite server.
func Kinesis(t testing.TB) string { return get(t, "GAMAY_TEST_KINESIS", "kinesalite") }

func get(t testing.TB, variable, service string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Fatalf(`%s is not set: run .ci/services start %s && eval "$(.ci/services env)"`, variable, service)
	}
	return value
}
