package auth

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/bcrypt"

	"github.com/gamaydb/gamay/internal/yamlerr"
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

	signers  []*signer
	verified verifiedTokens

	entries []entry
}

type hashedPassword struct {
	user *User
	hash []byte
}

// Parse reads a users file, in YAML or JSON.
func Parse(text []byte) (*Users, error) {
	var file struct {
		Users []entry `yaml:"users"`
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&file); err != nil && !errors.Is(err, io.EOF) {
		return nil, yamlerr.WithoutText(err)
	}
	if len(file.Users) == 0 {
		return nil, errors.New("it lists no users")
	}
	users := &Users{tokens: map[digest]*User{}, hashed: map[string]hashedPassword{}, entries: file.Users}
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

// GainsByRename returns the name of a user who would get more of a table under another name, because only its present
// one has an entry that narrows their role. It returns "" if there is none.
func (us *Users) GainsByRename(table, to string) string {
	for _, e := range us.entries {
		if e.gainsByRename(table, to) {
			return e.Name
		}
	}
	return ""
}

func (us *Users) add(e entry) error {
	if err := e.check(); err != nil {
		return err
	}
	if e.JWT != nil {
		return us.addSigner(e)
	}
	user, err := e.user(e.Name, nil)
	if err != nil {
		return err
	}
	if e.Password != "" {
		us.passwords.Store(sha256.Sum256([]byte(e.Name+":"+e.Password)), user)
	}
	if e.PasswordHash != "" {
		if _, err := bcrypt.Cost([]byte(e.PasswordHash)); err != nil {
			return errors.New("passwordBcrypt must be a bcrypt hash") // the cause would quote it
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

func (us *Users) addSigner(e entry) error {
	added, err := newSigner(e)
	if err != nil {
		return fmt.Errorf("jwt: %w", err)
	}
	if i := slices.IndexFunc(us.signers, added.overlaps); i >= 0 {
		return fmt.Errorf("accepts the same tokens as %q: give them different audiences", us.signers[i].Name)
	}
	us.signers = append(us.signers, added)
	return nil
}

var errUnknown = errors.New("this server needs a valid user and password, or a bearer token")

// Identify returns the user whose credentials an Authorization header carries. Its error is for the caller to read.
func (us *Users) Identify(header []byte) (*User, error) {
	scheme, credentials, _ := bytes.Cut(header, []byte{' '})
	credentials = bytes.TrimSpace(credentials)
	if bytes.EqualFold(scheme, []byte("Bearer")) {
		return us.checkToken(credentials)
	}
	var room [128]byte
	pair, err := base64.RawStdEncoding.AppendDecode(room[:0], bytes.TrimRight(credentials, "="))
	if err != nil || !bytes.EqualFold(scheme, []byte("Basic")) {
		return nil, errUnknown
	}
	if user := us.checkPassword(string(pair)); user != nil {
		return user, nil
	}
	return nil, errUnknown
}

func (us *Users) checkToken(token []byte) (*User, error) {
	key := sha256.Sum256(token)
	if user := us.tokens[key]; user != nil {
		return user, nil
	}
	if user := us.verified.find(key); user != nil {
		return user, nil
	}
	failure := errUnknown
	for _, s := range us.signers {
		user, expires, err := s.verify(string(token))
		if err == nil {
			us.verified.keep(key, len(token), verified{user, expires})
			return user, nil
		}
		if errors.Is(failure, errUnknown) || !errors.Is(err, errUnknown) && !errors.Is(err, errMisaddressed) {
			failure = err
		}
	}
	return nil, failure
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
