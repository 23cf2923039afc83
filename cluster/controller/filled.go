package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/gamaydb/gamay/cluster/leader"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/cluster/upkeep"
	"github.com/gamaydb/gamay/internal/refusal"
)

// The values that a reload fills in reach the deep store a little later. Until then, a server that lacks them computes
// them again, and must come to the same. So the transforms and defaults that gave them cannot change before.

// unstoredError is why a table's spec cannot change yet.
type unstoredError struct{ table *meta.Table }

func (e unstoredError) Error() string {
	return "the values that a reload of table " + e.table.Name() + " has filled in are not yet in the deep store"
}

// updateSpecs is Leader.Update for a change of specs. It has such values stored first, if the change bears on them.
func updateSpecs(ctx context.Context, l *leader.Leader, rewriter *upkeep.Rewriter,
	plan func(*meta.View, *meta.Change) error) (*meta.View, error) {
	for {
		view, err := l.Update(ctx, func(v *meta.View, change *meta.Change) error {
			if err := plan(v, change); err != nil {
				return err
			}
			return checkStored(v, change)
		})
		unstored, blocked := errors.AsType[unstoredError](err)
		if !blocked {
			return view, err
		}
		if err := rewriter.StoreFilled(ctx, unstored.table); err != nil {
			return nil, refusal.NotReady.Wrap(fmt.Errorf("nothing was changed, since %w: %w", unstored, err))
		}
	}
}

func checkStored(v *meta.View, change *meta.Change) error {
	for id, changed := range change.Tables {
		t := v.TableByID(id)
		for _, next := range changed.Specs {
			if t != nil && next != nil && upkeep.AwaitsFill(t) && fillsOtherwise(t.Spec, next) {
				return unstoredError{t}
			}
		}
	}
	return nil
}

// fillsOtherwise reports whether a column that two specs share has another transform or default in the second.
func fillsOtherwise(old, next *meta.Spec) bool {
	after := fillRules(next)
	for identity, was := range fillRules(old) {
		is, kept := after[identity]
		if kept && is != was {
			return true
		}
	}
	return false
}

// fillRules describes, by identity, what each column holds in a row that was stored without it.
func fillRules(spec *meta.Spec) map[string]string {
	rules := map[string]string{}
	for _, field := range spec.Schema.Fields {
		rules[field.Identity()] = fmt.Sprintf("%#v", field.Default)
	}
	transforms, _ := spec.Config.Transforms(spec.Schema) // the spec has been validated
	for _, transform := range transforms {
		rules[spec.Schema.IdentityOf(transform.Column)] += transform.Tree.String()
	}
	return rules
}
