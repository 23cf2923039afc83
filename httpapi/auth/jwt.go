package auth

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// jwtSettings say which signed tokens an entry accepts.
type jwtSettings struct {
	Secrets    []string `yaml:"secrets"`
	PublicKeys []string `yaml:"publicKeys"`
	Issuer     string   `yaml:"issuer"`
	Audience   string   `yaml:"audience"`
	Subject    string   `yaml:"subjectClaim"`
}

const (
	minSecretBytes = 32
	minRSABits     = 2048
	// clockSkew is how far the signer's clock may differ from ours.
	clockSkew = 10 * time.Second
)

// The library lets each of these use only keys of its own type, so a public key never serves as a secret.
var signingMethods = []string{"HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

var jwtParser = jwt.NewParser(jwt.WithValidMethods(signingMethods), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew), jwt.WithJSONNumber())

// signer turns the tokens that some keys have signed into users with an entry's rights.
type signer struct {
	entry
	keys    jwt.VerificationKeySet
	digests []digest // of the keys
}

func newSigner(e entry) (*signer, error) {
	s := &signer{entry: e}
	for _, secret := range e.JWT.Secrets {
		if block, _ := pem.Decode([]byte(secret)); block != nil {
			return nil, errors.New("a PEM key belongs under publicKeys, not under secrets")
		}
		if len(secret) < minSecretBytes {
			return nil, fmt.Errorf("a secret needs at least %d bytes", minSecretBytes)
		}
		s.keys.Keys, s.digests = append(s.keys.Keys, []byte(secret)), append(s.digests, sha256.Sum256([]byte(secret)))
	}
	for _, text := range e.JWT.PublicKeys {
		if err := s.addPublicKey(text); err != nil {
			return nil, err
		}
	}
	switch {
	case len(s.keys.Keys) == 0:
		return nil, errors.New("needs secrets or publicKeys")
	case len(e.JWT.PublicKeys) > 0 && e.JWT.Audience == "":
		return nil, errors.New("publicKeys need an audience, or the tokens that the signer makes for other services would be accepted")
	}
	_, err := e.user(e.Name, func(string) (any, bool) { return nil, true }) // to check the filters
	return s, err
}

func (s *signer) addPublicKey(text string) error {
	block, _ := pem.Decode([]byte(text))
	if block == nil || block.Type != "PUBLIC KEY" {
		return errors.New("each of publicKeys must be a PEM block that starts with BEGIN PUBLIC KEY")
	}
	key, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return fmt.Errorf("publicKeys: %w", err)
	}
	switch key := key.(type) {
	case *ecdsa.PublicKey, ed25519.PublicKey:
	case *rsa.PublicKey:
		if key.N.BitLen() < minRSABits {
			return fmt.Errorf("an RSA key needs at least %d bits", minRSABits)
		}
	default:
		return errors.New("each of publicKeys must be an RSA, ECDSA or Ed25519 key")
	}
	s.keys.Keys, s.digests = append(s.keys.Keys, key), append(s.digests, sha256.Sum256(block.Bytes))
	return nil
}

// overlaps reports whether both would accept the same tokens.
func (s *signer) overlaps(other *signer) bool {
	shared := func(key digest) bool { return slices.Contains(other.digests, key) }
	return s.JWT.Issuer == other.JWT.Issuer && s.JWT.Audience == other.JWT.Audience && slices.ContainsFunc(s.digests, shared)
}

var errMisaddressed = errors.New("the token's iss or aud is not one that this server accepts")

// verify returns errUnknown for a token that is not the signer's. Any other error may be shown to the token's holder.
func (s *signer) verify(token string) (user *User, expires time.Time, err error) {
	claims := jwt.MapClaims{}
	_, err = jwtParser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return s.keys, nil })
	switch {
	case err != nil && !errors.Is(err, jwt.ErrTokenInvalidClaims): // which is found only once the signature holds
		return nil, expires, errUnknown
	case err != nil:
		return nil, expires, err
	case !s.isAddressed(claims):
		return nil, expires, errMisaddressed
	}
	expiry, err := claims.GetExpirationTime()
	if err != nil {
		return nil, expires, err
	}
	user, err = s.userOf(claims)
	return user, expiry.Add(clockSkew), err
}

// isAddressed checks iss and aud. An entry without an audience refuses a token that has one, since that is meant for another.
func (s *signer) isAddressed(claims jwt.MapClaims) bool {
	issuer, errIssuer := claims.GetIssuer()
	audiences, errAudience := claims.GetAudience()
	switch {
	case errIssuer != nil || errAudience != nil || issuer != s.JWT.Issuer:
		return false
	case s.JWT.Audience == "":
		return claims["aud"] == nil
	}
	return slices.Contains(audiences, s.JWT.Audience)
}

func (s *signer) userOf(claims jwt.MapClaims) (*User, error) {
	naming := cmp.Or(s.JWT.Subject, "sub")
	subject, _ := claims[naming].(string)
	if number, ok := claims[naming].(json.Number); ok {
		subject = number.String()
	}
	if subject == "" {
		return nil, fmt.Errorf("the token lacks the claim %s", naming)
	}
	var latest string
	user, err := s.user(s.Name+":"+subject, func(name string) (any, bool) {
		latest = name
		return claims[name], claims[name] != nil
	})
	if err != nil { // The filters have been checked, so the claim is at fault.
		return nil, fmt.Errorf("the token needs the claim %s, as a text, a number, a boolean or a list of those", latest)
	}
	return user, nil
}

// verifiedTokens spares each request the check of a signature and the parsing of filters.
type verifiedTokens struct {
	mu    sync.RWMutex
	users map[digest]verified
	bytes int
}

type verified struct {
	user    *User
	expires time.Time
}

// maxVerifiedBytes is the length of all the tokens that are remembered: some 20,000 usual ones.
const maxVerifiedBytes = 8 << 20

func (v *verifiedTokens) find(token digest) *User {
	v.mu.RLock()
	defer v.mu.RUnlock()
	known, ok := v.users[token]
	if !ok || !time.Now().Before(known.expires) {
		return nil
	}
	return known.user
}

func (v *verifiedTokens) keep(token digest, length int, known verified) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.users == nil || v.bytes > maxVerifiedBytes {
		v.users, v.bytes = map[digest]verified{}, 0
	}
	v.users[token] = known
	v.bytes += length
}
