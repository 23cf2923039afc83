package decode

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/gamaydb/gamay/format/vector"
)

// schemaCache reads Confluent's framing: a zero byte, the id of the writer's schema, and the datum. It holds what has
// been compiled from each schema, since an id never changes its meaning.
type schemaCache[T any] struct {
	registry   *registry
	subject    string
	schemaType string
	compile    func([]namedSchema) (T, error)

	compiled     map[uint32]T
	missingSince map[uint32]time.Time
}

const (
	frameSize = 5
	// maxRegistryLag is how long a registry must keep saying that it lacks an id before the message is blamed.
	// A follower says the same of a schema that its leader has only just stored.
	maxRegistryLag = 30 * time.Second
)

// newSchemaCache returns a cache for one part of a topic's messages, which is "key" or "value". compile is given the
// schemas that one refers to, each after its own references, and last the schema itself.
func newSchemaCache[T any](registry *registry, part, schemaType string, compile func([]namedSchema) (T, error)) *schemaCache[T] {
	return &schemaCache[T]{
		registry: registry, subject: registry.topic + "-" + part, schemaType: schemaType, compile: compile,
		compiled: map[uint32]T{}, missingSince: map[uint32]time.Time{},
	}
}

func isFramed(message string) bool { return len(message) >= frameSize && message[0] == 0 }

// unframe returns what was compiled from a message's schema, and the rest of the message.
func (c *schemaCache[T]) unframe(ctx context.Context, message string) (compiled T, datum string, err error) {
	if !isFramed(message) {
		return compiled, "", errors.New("it does not start with a zero byte and a schema id, as Confluent's framing does")
	}
	id := binary.BigEndian.Uint32(vector.UnsafeBytes(message[1:]))
	compiled, known := c.compiled[id]
	if !known {
		if compiled, err = c.fetch(ctx, id); err != nil {
			return compiled, "", err
		}
		c.compiled[id] = compiled
	}
	return compiled, message[frameSize:], nil
}

// fetch blames the message only for an id that does not exist. A schema that cannot be used is no fault of the
// message, and dropping would lose every message that has it.
func (c *schemaCache[T]) fetch(ctx context.Context, id uint32) (compiled T, _ error) {
	schemas, err := c.registry.schema(ctx, id, c.subject, c.schemaType)
	if errors.Is(err, errNoSuchSchema) {
		return compiled, c.missing(id)
	}
	delete(c.missingSince, id)
	if err == nil {
		compiled, err = c.compile(schemas)
	}
	if err != nil {
		return compiled, fmt.Errorf("%w: schema %d of the registry: %w", ErrUnavailable, id, err)
	}
	return compiled, nil
}

func (c *schemaCache[T]) missing(id uint32) error {
	if c.missingSince[id].IsZero() {
		c.missingSince[id] = time.Now()
	}
	err := fmt.Errorf("the registry has no schema with the id %d", id)
	if time.Since(c.missingSince[id]) < maxRegistryLag {
		return fmt.Errorf("%w: %w, but it may be lagging", ErrUnavailable, err)
	}
	return err
}
