package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/gamaydb/gamay/engine"
	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/sql"
)

// entry is a user as the file spells it. With JWT, it stands for every subject of a signer's tokens.
type entry struct {
	Name         string           `yaml:"name"`
	Password     string           `yaml:"password"`
	PasswordHash string           `yaml:"passwordBcrypt"`
	Token        string           `yaml:"token"`
	TokenHash    string           `yaml:"tokenSha256"`
	JWT          *jwtSettings     `yaml:"jwt"`
	Role         Role             `yaml:"role"`
	Tables       map[string]grant `yaml:"tables"`
	Quota        quota            `yaml:"quota"`
}

type quota struct {
	QueriesPerSecond  float64       `yaml:"queriesPerSecond"`
	ConcurrentQueries int           `yaml:"concurrentQueries"`
	Timeout           time.Duration `yaml:"queryTimeout"`
}

// grant is a user's entry for one table.
type grant struct {
	role   Role
	filter string
	hide   []string
}

// UnmarshalYAML reads a role alone, or a map. A key that is misspelled or left empty would open the whole table, so
// either is refused.
func (g *grant) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return node.Decode(&g.role)
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		return err
	}
	fields := map[string]any{"role": &g.role, "filter": &g.filter, "hide": &g.hide}
	for key, value := range values {
		if fields[key] == nil {
			return fmt.Errorf("line %d: a table's entry has role, filter and hide, but no %s", value.Line, key)
		}
		if err := value.Decode(fields[key]); err != nil {
			return err
		}
		if value.ShortTag() == "!!null" || key == "filter" && strings.TrimSpace(g.filter) == "" {
			return fmt.Errorf("line %d: %s is empty: give it a value, or leave it out", value.Line, key)
		}
	}
	if g.limited() && g.role != Read {
		return fmt.Errorf("line %d: filter and hide need the role read", node.Line)
	}
	return nil
}

func (g grant) limited() bool { return g.filter != "" || len(g.hide) > 0 }

func (e *entry) check() error {
	secrets := e.Password + e.PasswordHash + e.Token + e.TokenHash
	switch q := e.Quota; {
	case e.Name == "" || strings.Contains(e.Name, ":"):
		return errors.New("needs a name without a colon")
	case secrets == "" && e.JWT == nil:
		return errors.New("needs a password, passwordBcrypt, token, tokenSha256 or jwt")
	case secrets != "" && e.JWT != nil:
		return errors.New("has jwt, so it can have no password or token")
	case e.Password != "" && e.PasswordHash != "", e.Token != "" && e.TokenHash != "":
		return errors.New("gives a secret both as text and as a hash")
	case q.QueriesPerSecond < 0 || math.IsNaN(q.QueriesPerSecond) || q.ConcurrentQueries < 0 || q.Timeout < 0:
		return errors.New("has a quota below 0")
	}
	seen := map[string]bool{}
	for table, g := range e.Tables {
		// A query may write the type in any case, so a filter on orders_offline would seem to apply, and never would.
		_, half := config.SplitName(strings.ToUpper(table))
		if config.CheckTableName(table) != nil || half != "" && g.limited() {
			return fmt.Errorf("table %q must be one table's name, without its type; role covers all tables", table)
		}
		if seen[strings.ToLower(table)] {
			return fmt.Errorf("table %q is listed twice, in different cases", table)
		}
		seen[strings.ToLower(table)] = true
	}
	return nil
}

// gainsByRename reports whether the entry keeps its user below their role on a table, and would not under another name.
func (e *entry) gainsByRename(table, to string) bool {
	narrowed := false
	for name, g := range e.Tables {
		if strings.EqualFold(name, to) {
			return false
		}
		if strings.EqualFold(name, table) {
			narrowed = g.role < e.Role || g.limited() && e.Role >= Read
		}
	}
	return narrowed
}

// user returns a user with the entry's rights. claims gives the values of the placeholders in its filters.
func (e *entry) user(name string, claims sql.Arguments) (*User, error) {
	queries := &engine.User{Name: name, Quota: engine.Quota(e.Quota), Policies: map[string]*engine.Policy{}}
	user := &User{Name: name, server: e.Role, tables: map[string]Role{}, queries: queries}
	rights := fmt.Append(nil, e.Role)
	for _, table := range slices.Sorted(maps.Keys(e.Tables)) {
		g, key := e.Tables[table], strings.ToLower(table)
		user.tables[key] = g.role
		rights = fmt.Appendf(rights, " %q %s %q", key, g.role, g.hide)
		if !g.limited() {
			continue
		}
		policy, err := g.policy(claims)
		if err != nil {
			return nil, fmt.Errorf("the filter of table %s: %w", table, err)
		}
		user.tables[key], queries.Policies[key] = Limited, policy
		if policy.Filter != nil {
			rights = fmt.Appendf(rights, " %q", policy.Filter)
		}
	}
	queries.Owner = fmt.Sprintf("%x %s", sha256.Sum256(rights), name)
	return user, nil
}

func (g grant) policy(claims sql.Arguments) (policy *engine.Policy, err error) {
	policy = &engine.Policy{Hidden: g.hide}
	if g.filter == "" {
		return policy, nil
	}
	if policy.Filter, err = sql.ParseExprWith(g.filter, claims); err != nil {
		return nil, err
	}
	return policy, engine.CheckFilter(policy.Filter)
}
