package decode

import (
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// Schemas import the well-known types without bringing them along.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
)

// implicitImports are the other common files that Confluent's registry lets a schema import without a reference.
var implicitImports = map[string]string{
	"confluent/type/decimal.proto": `package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"google/type/date.proto":       `package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/latlng.proto":     `package google.type; message LatLng { double latitude = 1; double longitude = 2; }`,
	"google/type/money.proto":      `package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/timeofday.proto": `package google.type;
		message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
}

// parseProto reads the text of a .proto file.
func parseProto(name, text string) (*descriptorpb.FileDescriptorProto, error) {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(name, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	// Validation would refuse the map entries that Confluent's serializer spells out as messages.
	parsed, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	_, err = options.InterpretUnlinkedOptions(parsed)
	return parsed.FileDescriptorProto(), err
}

// protoLinker resolves the names in a set of files. An import that is missing matters only once a field needs it, since
// most such files only define options.
type protoLinker struct {
	unlinked map[string]*descriptorpb.FileDescriptorProto
	linked   protoregistry.Files
}

func newProtoLinker(files []*descriptorpb.FileDescriptorProto) *protoLinker {
	l := &protoLinker{unlinked: map[string]*descriptorpb.FileDescriptorProto{}}
	for _, file := range files {
		l.unlinked[file.GetName()] = file
	}
	return l
}

// link returns a file after linking its imports, or nil if it is missing.
func (l *protoLinker) link(name string) (protoreflect.FileDescriptor, error) {
	if file, err := l.linked.FindFileByPath(name); err == nil {
		return file, nil
	}
	source, err := l.take(name)
	if source == nil {
		return nil, err
	}
	for _, imported := range source.GetDependency() {
		if _, err := l.link(imported); err != nil {
			return nil, err
		}
	}
	file, err := protodesc.FileOptions{AllowUnresolvable: true}.New(source, &l.linked)
	if err == nil {
		err = l.linked.RegisterFile(file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file, nil
}

// take gives out each file of the set once, which ends a cycle of imports.
func (l *protoLinker) take(name string) (*descriptorpb.FileDescriptorProto, error) {
	if source, ok := l.unlinked[name]; ok {
		l.unlinked[name] = nil
		return source, nil
	}
	if text, ok := implicitImports[name]; ok {
		return parseProto(name, `syntax = "proto3"; `+text)
	}
	if known, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil && known.Package() == "google.protobuf" {
		return protodesc.ToFileDescriptorProto(known), nil
	}
	return nil, nil
}

// checkResolved reports a field, or one within it, whose type was in a missing import.
func checkResolved(field protoreflect.FieldDescriptor, seen map[protoreflect.FullName]bool) error {
	message, enum := field.Message(), field.Enum()
	if message != nil && message.IsPlaceholder() || enum != nil && enum.IsPlaceholder() {
		return fmt.Errorf("the type of %s is in an import that is missing", field.FullName())
	}
	if message == nil || seen[message.FullName()] {
		return nil
	}
	seen[message.FullName()] = true
	for i := range message.Fields().Len() {
		if err := checkResolved(message.Fields().Get(i), seen); err != nil {
			return err
		}
	}
	return nil
}
