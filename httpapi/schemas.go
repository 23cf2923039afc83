package httpapi

import (
	"fmt"

	"github.com/gamaydb/gamay/httpapi/auth"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

func (s *Server) listSchemas(r *request) error {
	return r.reply(s.listing(r).SchemaNames(), nil)
}

func (s *Server) getSchema(r *request) error {
	return r.replySchema(s.report(r).Schema(r.table.Raw))
}

// readSchema returns the schema in the body, if the user may administer its table.
func (r *request) readSchema() (*config.Schema, error) {
	text, err := r.document()
	if err != nil {
		return nil, err
	}
	schema, err := config.ParseSchema(text)
	if err != nil {
		return nil, refusal.Invalid.Wrap(err)
	}
	return schema, r.claimTable(schema.Name)
}

// claimTable checks a table that the body names: the user must administer it, and the path must name no other.
func (r *request) claimTable(name string) error {
	if r.route.scope == onPathTable && name != r.table.Raw {
		return refusal.Invalid.Errorf("the path names %s, but the body names %s", r.table.Raw, name)
	}
	return r.allow(auth.Admin, name)
}

// stored answers a write of configs, listing what in them has no effect.
func (r *request) stored(err error, unrecognized map[string]any, warnings []string, format string, args ...any) error {
	reply := object{"status": fmt.Sprintf(format, args...), "unrecognizedProperties": orEmpty(unrecognized)}
	if len(warnings) > 0 {
		reply["warnings"] = warnings
	}
	return r.reply(reply, err)
}

func orEmpty(fields object) object {
	if fields == nil {
		return object{}
	}
	return fields
}

func (s *Server) addSchema(r *request) error {
	override, force := r.flag("override", true), r.flag("force", false)
	schema, err := r.readSchema()
	if err = r.orFault(err); err != nil {
		return err
	}
	err = s.parts.Controller.Schemas.Add(r.ctx, schema, override, force)
	return r.stored(err, schema.Unrecognized, nil, "%s successfully added", schema.Name)
}

func (s *Server) updateSchema(r *request) error {
	reload, force := r.flag("reload", false), r.flag("force", false)
	schema, err := r.readSchema()
	if err = r.orFault(err); err != nil {
		return err
	}
	err = s.parts.Controller.Schemas.Update(r.ctx, schema, force)
	if err == nil && reload && s.report(r).CheckTable(schema.Name) == nil {
		_, err = s.parts.Controller.Segments.Reload(r.ctx, schema.Name, "", false)
	}
	return r.stored(err, schema.Unrecognized, nil, "%s successfully added", schema.Name)
}

func (s *Server) validateSchema(r *request) error {
	schema, err := r.readSchema()
	if err != nil {
		return err
	}
	echo, err := asObject(schema)
	if err != nil {
		return err
	}
	echo["unrecognizedProperties"] = orEmpty(schema.Unrecognized)
	return r.reply(echo, nil)
}

func (s *Server) deleteSchema(r *request) error {
	return r.status(s.parts.Controller.Schemas.Delete(r.ctx, r.table.Raw), "Schema %s deleted", r.table.Raw)
}
