package decode

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/gamaydb/gamay/internal/config"
)

// newProtobufMessage returns a decoder for one type of a descriptor file, as protoc --descriptor_set_out writes it.
func newProtobufMessage(record *Record, schema *config.Schema, properties map[string]string) (Message, error) {
	files, err := readDescriptorFile(properties["descriptorFile"])
	if err != nil {
		return nil, fmt.Errorf("decoder.prop.descriptorFile: %w", err)
	}
	message, err := chooseMessage(files, properties["protoClassName"])
	if err != nil {
		return nil, fmt.Errorf("decoder.prop.protoClassName: %w", err)
	}
	decoder, err := newProtobuf(record, schema, message)
	if err != nil {
		return nil, fmt.Errorf("decoder.prop.descriptorFile: %w: run protoc with --include_imports", err)
	}
	return decoder, nil
}

func readDescriptorFile(path string) (files []protoreflect.FileDescriptor, _ error) {
	if address, err := url.Parse(path); err == nil && address.Scheme == "file" {
		path = address.Path
	}
	if path == "" || strings.Contains(path, "://") {
		return nil, errors.New("it must be the path of a file on each controller and server")
	}
	const maxSize = 64 << 20
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSize) {
		return nil, fmt.Errorf("%s is not a file of at most 64 MiB", path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(data, &set); err != nil || len(set.GetFile()) == 0 {
		return nil, fmt.Errorf("%s is not a descriptor set: make one with protoc --include_imports --descriptor_set_out", path)
	}
	linker := newProtoLinker(set.GetFile())
	for _, source := range set.GetFile() {
		file, err := linker.link(source.GetName())
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// chooseMessage finds a type by its full name or by the end of it. Without a name, the last file must have one type.
func chooseMessage(files []protoreflect.FileDescriptor, name string) (protoreflect.MessageDescriptor, error) {
	last := files[len(files)-1].Messages()
	if name == "" && last.Len() == 1 {
		return last.Get(0), nil
	}
	var all, matches []protoreflect.MessageDescriptor
	for _, file := range slices.Backward(files) {
		all = appendMessages(all, file.Messages())
	}
	var names []string
	for _, message := range all {
		full := string(message.FullName())
		if full == name {
			return message, nil
		}
		if strings.HasSuffix(full, "."+name) {
			matches = append(matches, message)
		}
		names = append(names, full)
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("%q does not name exactly one of the descriptor file's messages: %.500s", name, strings.Join(names, ", "))
	}
	return matches[0], nil
}

func appendMessages(all []protoreflect.MessageDescriptor, messages protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	for i := range messages.Len() {
		if message := messages.Get(i); !message.IsMapEntry() {
			all = appendMessages(append(all, message), message.Messages())
		}
	}
	return all
}

// confluentProtobufMessage reads messages whose schemas are in a registry.
type confluentProtobufMessage struct {
	record   *Record
	schema   *config.Schema
	files    *schemaCache[protoreflect.FileDescriptor]
	decoders map[protoreflect.MessageDescriptor]*protobuf
}

func newConfluentProtobufMessage(record *Record, schema *config.Schema, decoder config.Decoder) (Message, error) {
	registry, err := newRegistry(decoder)
	if err != nil {
		return nil, err
	}
	return &confluentProtobufMessage{
		record: record, schema: schema, files: newSchemaCache(registry, "value", "PROTOBUF", compileProto),
		decoders: map[protoreflect.MessageDescriptor]*protobuf{},
	}, nil
}

func compileProto(schemas []namedSchema) (_ protoreflect.FileDescriptor, err error) {
	const name = "schema"
	schemas[len(schemas)-1].name = name
	files := make([]*descriptorpb.FileDescriptorProto, len(schemas))
	for i, schema := range schemas {
		if files[i], err = parseProto(schema.name, schema.text); err != nil {
			return nil, err
		}
	}
	return newProtoLinker(files).link(name)
}

func (d *confluentProtobufMessage) DecodeMessage(ctx context.Context, message string) error {
	file, datum, err := d.files.unframe(ctx, message)
	if err != nil {
		return err
	}
	descriptor, datum, err := readMessageIndexes(file, datum)
	if err != nil {
		return err
	}
	decoder := d.decoders[descriptor]
	if decoder == nil {
		if decoder, err = newProtobuf(d.record, d.schema, descriptor); err != nil {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		d.decoders[descriptor] = decoder
	}
	return decoder.DecodeMessage(ctx, datum)
}

// readMessageIndexes reads which of a file's types a message has: the number of steps, then the type's place among its
// siblings at each. No steps stand for the first type. The numbers are written as Avro writes longs.
func readMessageIndexes(file protoreflect.FileDescriptor, s string) (message protoreflect.MessageDescriptor, rest string, _ error) {
	reader := Avro{rest: s}
	steps, siblings := reader.long(), file.Messages()
	for range max(steps, 1) {
		var index int64
		if steps != 0 {
			index = reader.long()
		}
		if reader.err != nil || steps < 0 || index < 0 || index >= int64(siblings.Len()) {
			return nil, "", errors.New("its message indexes name no type of its schema")
		}
		message = siblings.Get(int(index))
		siblings = message.Messages()
	}
	return message, reader.rest, nil
}
