package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const sharedSecret = "0123456789abcdef0123456789abcdef"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func publicPEM(key crypto.Signer) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(key.Public()))}))
}

// bearer signs a token for ann of acme, with some claims changed. A nil value leaves one out.
func bearer(method jwt.SigningMethod, key any, changes jwt.MapClaims) []byte {
	claims := jwt.MapClaims{"sub": "ann", "customer": "acme", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return []byte("Bearer " + must(jwt.NewWithClaims(method, claims).SignedString(key)))
}

func TestSignedTokens(t *testing.T) {
	rsaKey, ecKey := must(rsa.GenerateKey(rand.Reader, 2048)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	edKey := ed25519.NewKeyFromSeed([]byte(sharedSecret))
	users := must(Parse(fmt.Appendf(nil, `
users:
  - name: portal
    jwt: {secrets: [%[1]s-before, %[1]s]}
    tables: &own {orders: {role: read, filter: "customer IN (:customer)"}}
  - {name: staff, jwt: {secrets: [%[1]s], audience: staff, subjectClaim: email}, role: read}
  - {name: sso, jwt: {publicKeys: [%q, %q, %q], issuer: login, audience: gamay}, tables: *own}
`, sharedSecret, publicPEM(rsaKey), publicPEM(ecKey), publicPEM(edKey))))
	hs, secret, sso := jwt.SigningMethodHS256, []byte(sharedSecret), jwt.MapClaims{"iss": "login", "aud": []string{"other", "gamay"}}
	for i, c := range []struct {
		header []byte
		want   string
	}{
		{bearer(hs, secret, nil), "portal:ann sees customer IN ('acme')"},
		{bearer(hs, []byte(sharedSecret+"-before"), nil), "portal:ann sees"},
		{bearer(hs, secret, jwt.MapClaims{"customer": "a') OR ('1'='1"}), "sees customer IN ('a'') OR (''1''=''1')"},
		{bearer(hs, secret, jwt.MapClaims{"customer": []int64{1, 1<<53 + 1}, "sub": 7}), "portal:7 sees customer IN (1, 9007199254740993)"},
		{bearer(hs, secret, jwt.MapClaims{"customer": []int{}}), "sees false"},
		{bearer(hs, secret, jwt.MapClaims{"aud": "staff", "email": "a@b"}), "staff:a@b sees all"},
		{bearer(jwt.SigningMethodRS256, rsaKey, sso), "sso:ann sees"},
		{bearer(jwt.SigningMethodES256, ecKey, sso), "sso:ann sees"},
		{bearer(jwt.SigningMethodEdDSA, edKey, sso), "sso:ann sees"},

		{bearer(hs, secret, jwt.MapClaims{"customer": nil}), "needs the claim customer"},
		{bearer(hs, secret, jwt.MapClaims{"customer": map[string]int{"a": 1}}), "needs the claim customer"},
		{bearer(hs, secret, jwt.MapClaims{"sub": nil}), "lacks the claim sub"},
		{bearer(hs, secret, jwt.MapClaims{"exp": nil}), "exp claim is required"},
		{bearer(hs, secret, jwt.MapClaims{"exp": time.Now().Add(-time.Minute).Unix()}), "expired"},
		{bearer(hs, secret, jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}), "not valid yet"},
		{bearer(hs, secret, jwt.MapClaims{"aud": "elsewhere"}), "iss or aud"},
		{bearer(jwt.SigningMethodES256, ecKey, jwt.MapClaims{"iss": "login"}), "iss or aud"},
		{bearer(jwt.SigningMethodES256, ecKey, jwt.MapClaims{"iss": "other", "aud": "gamay"}), "iss or aud"},
		{bearer(hs, []byte("another "+sharedSecret), nil), "needs a valid user"},
		{bearer(hs, []byte(publicPEM(rsaKey)), sso), "needs a valid user"},
		{bearer(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil), "needs a valid user"},
		{[]byte("Bearer a.b.c"), "needs a valid user"},
	} {
		for range 2 { // the second time, a valid token is remembered
			if got := describe(users.Identify(c.header)); !strings.Contains(strings.ToLower(got), strings.ToLower(c.want)) {
				t.Errorf("token %d: got %s, want %s", i, got, c.want)
			}
		}
	}
	ann := must(users.Identify(bearer(hs, secret, nil)))
	renewed := must(users.Identify(bearer(hs, secret, jwt.MapClaims{"jti": "2"})))
	moved := must(users.Identify(bearer(hs, secret, jwt.MapClaims{"customer": "zeta"})))
	if ann.Owner() != renewed.Owner() || ann.Owner() == moved.Owner() {
		t.Errorf("the owners are %s, %s and %s", ann.Owner(), renewed.Owner(), moved.Owner())
	}
}

func describe(user *User, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case user.May(Read, "orders"):
		return user.Name + " sees all"
	}
	return fmt.Sprint(user.Name, " sees ", user.Policy("Orders").Filter)
}

func TestARememberedTokenStillExpires(t *testing.T) {
	var tokens verifiedTokens
	key := sha256.Sum256(nil)
	tokens.keep(key, 1, verified{Anyone, time.Now()})
	if tokens.find(key) != nil {
		t.Error("an expired token is accepted")
	}
}

func TestRulesThatWouldOpenTooMuchAreRefused(t *testing.T) {
	key := publicPEM(ed25519.NewKeyFromSeed([]byte(sharedSecret)))
	table := func(entry string) string { return "{name: u, token: t, tables: {a: " + entry + "}}" }
	for entries, want := range map[string]string{
		table(`{role: read, fitler: "a = 1"}`):                  "no fitler",
		table(`{role: read, filter: " "}`):                      "filter is empty",
		table(`{role: read, filter: }`):                         "filter is empty",
		table(`{role: read, hide: }`):                           "hide is empty",
		table(`{role: read, filter: "a = 1", filter: "b = 1"}`): "appears twice",
		table(`{role: admin, hide: [b]}`):                       "need the role read",
		table(`{filter: "a = 1"}`):                              "need the role read",
		table(`limited read`):                                   "unknown role",
		table(`{role: read, filter: "a = "}`):                   "expected an expression",
		table(`{role: read, filter: "a = :claim"}`):             "no value is given for :claim",
		table(`{role: read, filter: "a IN (SELECT b FROM c)"}`): "reads other rows",
		table(`{role: read, filter: "max(a) = 1"}`):             "reads other rows",
		table(`{role: read, filter: "$docId < 5"}`):             "plain name",
		table(`{role: read, hide: [b]}, A: read`):               "listed twice",
		`{name: u, token: t, quota: {queriesPerSecond: -1}}`:    "below 0",
		`{name: u, token: t, quota: {queries: 1}}`:              "a key is not known",
		`{name: u, token: t, jwt: {}}`:                          "no password or token",
		`{name: u, jwt: {}}`:                                    "needs secrets or publicKeys",
		`{name: u, jwt: {secrets: [short]}}`:                    "at least 32 bytes",
		`{name: u, jwt: {publicKeys: [key]}}`:                   "PEM block",

		fmt.Sprintf(`{name: u, jwt: {secrets: [%q]}}`, key):                                              "belongs under publicKeys",
		fmt.Sprintf(`{name: u, jwt: {publicKeys: [%q]}}`, key):                                           "need an audience",
		fmt.Sprintf(`{name: u, jwt: {secrets: [%s]}}, {name: v, jwt: {secrets: [%[1]s]}}`, sharedSecret): "same tokens",
	} {
		if _, err := Parse([]byte("users: [" + entries + "]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entries, err, want)
		}
	}
}
