// Package auth says who is calling and what they may do.
package auth

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/engine"
)

// Role is what a user may do with a table. Each role includes those before it.
type Role uint8

// The roles.
const (
	None    Role = iota
	Limited      // query some rows or columns, and see those columns in the schema. It is read with a filter or hide
	Read         // query, and look at configs and state
	Ingest       // add rows and segments
	Admin        // change configs, control consumption and delete
)

var roleNames = []string{"none", "limited read", "read", "ingest", "admin"}

func (r Role) String() string { return roleNames[r] }

// UnmarshalText reads a role's name.
func (r *Role) UnmarshalText(text []byte) error {
	i := slices.Index(roleNames, string(text))
	if i < 0 || Role(i) == Limited {
		return fmt.Errorf("unknown role %q: use one of none, read, ingest, admin", text)
	}
	*r = Role(i)
	return nil
}

// User is a caller.
type User struct {
	Name string
	// server applies to the server itself, and to each table that tables does not list.
	server  Role
	tables  map[string]Role // by lower-case name without a type suffix
	queries *engine.User    // nil for Anyone
}

// Anyone is the caller of a server without auth.
var Anyone = &User{server: Admin}

// Queries returns what the engine holds u's queries to, or nil if there is nothing.
func (u *User) Queries() *engine.User { return u.queries }

// Owner is the same for users with the same name and the same rights. Two tokens of one subject may differ in their claims.
func (u *User) Owner() string {
	if u.queries == nil {
		return ""
	}
	return u.queries.Owner
}

// Policy returns that of a table on which u has the Limited role, and otherwise nil.
func (u *User) Policy(table string) *engine.Policy {
	if u.queries == nil {
		return nil
	}
	return u.queries.Policy(table)
}

// May reports whether u has at least this role on a table, whose name is given without a type suffix.
func (u *User) May(role Role, table string) bool {
	if len(u.tables) > 0 {
		if granted, listed := u.tables[strings.ToLower(table)]; listed {
			return granted >= role
		}
	}
	return u.server >= role
}

// MayEverywhere reports whether u has at least this role on the server and on every table.
func (u *User) MayEverywhere(role Role) bool {
	for _, granted := range u.tables {
		if granted < role {
			return false
		}
	}
	return u.server >= role
}

// MaySomewhere reports whether u has at least this role on the server or on any table.
func (u *User) MaySomewhere(role Role) bool {
	if u.server >= role {
		return true
	}
	for _, granted := range u.tables {
		if granted >= role {
			return true
		}
	}
	return false
}
