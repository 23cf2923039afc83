package auth

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"github.com/gamaydb/gamay/internal/config"
)

// digest stands in for a secret in every lookup, so the time that a lookup takes tells nothing about the secret.
type digest = [sha256.Size]byte

// Users checks credentials.
type Users struct {
	tokens map[digest]*User
	hashed map[string]hashedPassword // by user name
	// passwords maps the digest of name:password to its *User. A hashed password enters at its first use.
	passwords sync.Map
	// hashing keeps wrong guesses, each of which costs a bcrypt, from taking more than one core.
	hashing sync.Mutex
}

type hashedPassword struct {
	user *User
	hash []byte
}

// entry is a user as the file spells it.
type entry struct {
	Name         string          `yaml:"name"`
	Password     string          `yaml:"password"`
	PasswordHash string          `yaml:"passwordBcrypt"`
	Token        string          `yaml:"token"`
	TokenHash    string          `yaml:"tokenSha256"`
	Role         Role            `yaml:"role"`
	Tables       map[string]Role `yaml:"tables"`
}

// Parse reads a users file, in YAML or JSON.
func Parse(text []byte) (*Users, error) {
	var file struct {
		Users []entry `yaml:"users"`
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(file.Users) == 0 {
		return nil, errors.New("it lists no users")
	}
	users := &Users{tokens: map[digest]*User{}, hashed: map[string]hashedPassword{}}
	seen := map[string]bool{}
	for _, e := range file.Users {
		if seen[e.Name] {
			return nil, fmt.Errorf("user %q is listed twice", e.Name)
		}
		seen[e.Name] = true
		if err := users.add(e); err != nil {
			return nil, fmt.Errorf("user %q: %w", e.Name, err)
		}
	}
	return users, nil
}

func (us *Users) add(e entry) error {
	user, err := e.user()
	if err != nil {
		return err
	}
	if e.Password != "" {
		us.passwords.Store(sha256.Sum256([]byte(e.Name+":"+e.Password)), user)
	}
	if e.PasswordHash != "" {
		if _, err := bcrypt.Cost([]byte(e.PasswordHash)); err != nil {
			return fmt.Errorf("passwordBcrypt: %w", err)
		}
		us.hashed[e.Name] = hashedPassword{user, []byte(e.PasswordHash)}
	}
	if e.Token == "" && e.TokenHash == "" {
		return nil
	}
	token := sha256.Sum256([]byte(e.Token))
	if e.TokenHash != "" {
		sum, err := hex.DecodeString(e.TokenHash)
		if err != nil || len(sum) != sha256.Size {
			return errors.New("tokenSha256 must be 64 hex digits")
		}
		token = digest(sum)
	}
	if other := us.tokens[token]; other != nil {
		return fmt.Errorf("has the same token as %q", other.Name)
	}
	us.tokens[token] = user
	return nil
}

func (e entry) user() (*User, error) {
	switch {
	case e.Name == "" || strings.Contains(e.Name, ":"):
		return nil, errors.New("needs a name without a colon")
	case e.Password+e.PasswordHash+e.Token+e.TokenHash == "":
		return nil, errors.New("needs a password, passwordBcrypt, token or tokenSha256")
	case e.Password != "" && e.PasswordHash != "", e.Token != "" && e.TokenHash != "":
		return nil, errors.New("gives a secret both as text and as a hash")
	}
	user := &User{Name: e.Name, server: e.Role, tables: map[string]Role{}}
	for table, role := range e.Tables {
		if config.CheckTableName(table) != nil {
			return nil, fmt.Errorf("table %q must be one table's name, without its type; role covers all tables", table)
		}
		user.tables[strings.ToLower(table)] = role
	}
	return user, nil
}

// Identify returns the user whose credentials an Authorization header carries, or nil.
func (us *Users) Identify(header []byte) *User {
	scheme, credentials, _ := bytes.Cut(header, []byte{' '})
	credentials = bytes.TrimSpace(credentials)
	switch {
	case bytes.EqualFold(scheme, []byte("Bearer")):
		return us.tokens[sha256.Sum256(credentials)]
	case bytes.EqualFold(scheme, []byte("Basic")):
		var room [128]byte
		if pair, err := base64.RawStdEncoding.AppendDecode(room[:0], bytes.TrimRight(credentials, "=")); err == nil {
			return us.checkPassword(string(pair))
		}
	}
	return nil
}

func (us *Users) checkPassword(pair string) *User {
	key := sha256.Sum256([]byte(pair))
	if user, known := us.passwords.Load(key); known {
		return user.(*User)
	}
	name, password, _ := strings.Cut(pair, ":")
	stored, ok := us.hashed[name]
	// bcrypt ignores what follows 72 bytes, so longer passwords could fill the cache with variants of one.
	if !ok || len(password) > 72 {
		return nil
	}
	us.hashing.Lock()
	defer us.hashing.Unlock()
	if bcrypt.CompareHashAndPassword(stored.hash, []byte(password)) != nil {
		return nil
	}
	us.passwords.Store(key, stored.user)
	return stored.user
}
