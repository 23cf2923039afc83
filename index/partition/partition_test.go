package partition

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/gamaydb/gamay/format"
)

func str(s string) format.Value { return format.Value{Type: format.String, Text: s} }

func of(t *testing.T, name string, count int, value format.Value) int {
	f, err := New(name, count)
	if err != nil {
		t.Fatal(err)
	}
	return f.Of(value)
}

// The partitions were computed in Java 17, with Kafka 4.4's Utils.murmur2, Guava's murmur3_32_fixed and String.hashCode.
func TestHashesEqualJavas(t *testing.T) {
	decimal, _ := format.EncodeDecimal("12.50")
	for _, c := range []struct {
		value format.Value
		want  [3]int
	}{
		{str(""), [...]int{645856, 0, 0}},
		{str("a"), [...]int{100772, 81823, 97}},
		{str("ab"), [...]int{154486, 555948, 3105}},
		{str("abc"), [...]int{468670, 156744, 96354}},
		{str("user-12345"), [...]int{986886, 932185, 383113}},
		{str("naïve 🍇"), [...]int{144627, 205231, 303921}},
		{str("polygenelubricants"), [...]int{342440, 599097, 0}},
		{format.Value{Type: format.Int, Int: -42}, [...]int{734514, 91872, 44907}},
		{format.Value{Type: format.Long, Int: 9007199254740993}, [...]int{282588, 383327, 715686}},
		{format.Value{Type: format.Double, Float: 1e10}, [...]int{554242, 66870, 803871}},
		{format.Value{Type: format.Float, Float: float64(float32(0.1))}, [...]int{980245, 811740, 47603}},
		{format.Value{Type: format.Bytes, Text: "\x00\xff"}, [...]int{566412, 441603, 479357}},
		{format.Value{Type: format.BigDecimal, Text: decimal}, [...]int{108223, 655938, 509285}},
	} {
		for i, name := range []string{"Murmur", "MURMUR3", "hashCode"} {
			if got := of(t, name, 1_000_003, c.value); got != c.want[i] {
				t.Errorf("%s of %+v is %d, want %d", name, c.value, got, c.want[i])
			}
		}
	}
}

func TestMurmurEqualsAKafkaProducers(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	var partitions []int
	for count := 1; count < 300; count++ {
		partitions = append(partitions, count-1)
		key := make([]byte, count%40)
		_, _ = random.Read(key)
		want := kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: key}, partitions...)
		if got := of(t, "Murmur2", count, str(string(key))); got != want {
			t.Errorf("key %x goes to %d of %d, want %d", key, got, count, want)
		}
	}
}

func TestModuloIsNeverNegative(t *testing.T) {
	for text, want := range map[string]int{"23": 3, "-23": 7, "-9223372036854775808": 2, "1.5": 0, "99999999999999999999": 0} {
		if got := of(t, "Modulo", 10, str(text)); got != want {
			t.Errorf("%s goes to %d, want %d", text, got, want)
		}
	}
}

func TestBothZerosShareAPartition(t *testing.T) {
	zero, negative := format.Value{Type: format.Double}, format.Value{Type: format.Double, Float: math.Copysign(0, -1)}
	if of(t, "Murmur", 1000, zero) != of(t, "Murmur", 1000, negative) {
		t.Error("pruning for x = 0 would miss -0")
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	if _, err := New("Crc", 4); err == nil || !strings.Contains(err.Error(), `"Crc"`) {
		t.Errorf("got %v", err)
	}
	if _, err := New("Modulo", 0); err == nil || !strings.Contains(err.Error(), "number of partitions") {
		t.Errorf("got %v", err)
	}
}
