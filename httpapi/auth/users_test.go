package auth

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

func TestIdentify(t *testing.T) {
	hash, err := bcrypt.GenerateFromPassword([]byte("second"), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	users, err := Parse(fmt.Appendf(nil, `
users:
  - {name: plain, password: "a:b", token: first}
  - {name: hashed, passwordBcrypt: %q, tokenSha256: "%x"}
`, hash, sha256.Sum256([]byte("third"))))
	if err != nil {
		t.Fatal(err)
	}
	for header, want := range map[string]string{
		basic("plain:a:b"): "plain", strings.TrimRight(basic("hashed:second"), "="): "hashed", basic("hashed:second"): "hashed",
		"bearer first": "plain", "Bearer third": "hashed",
		"": "", "Bearer ": "", "Basic ???": "", "first": "", basic("plain:"): "", basic("hashed:"): "", basic("hashed:a:b"): "",
		basic("hashed:" + string(hash)): "", "Bearer plain:a:b": "",
	} {
		got := ""
		if user, err := users.Identify([]byte(header)); err == nil {
			got = user.Name
		}
		if got != want {
			t.Errorf("%q is %q, want %q", header, got, want)
		}
	}
}

func TestRoleOnATableOutranksTheServerWideOne(t *testing.T) {
	users, err := Parse([]byte(`users: [{name: u, token: t, role: read, tables: {Orders: admin, pay: none}}]`))
	if err != nil {
		t.Fatal(err)
	}
	u, _ := users.Identify([]byte("Bearer t"))
	if !u.May(Admin, "ORDERS") || !u.May(Read, "other") || !u.MaySomewhere(Admin) {
		t.Error("a granted role is missing")
	}
	if u.May(Ingest, "other") || u.May(Read, "Pay") || u.MayEverywhere(Read) {
		t.Error("a role was granted that the file withholds")
	}
}

func TestFaultyFilesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                   "no users",
		`users: [{name: u}]`: "needs a password",
		`users: [{name: u, token: t, role: root}]`:                "unknown role",
		`users: [{name: u, token: t, rol: read}]`:                 "line 1: a key is not known",
		`users: [{name: u, token: t}, {name: u, token: s}]`:       "twice",
		`users: [{name: u, token: t}, {name: v, token: t}]`:       "same token",
		`users: [{name: u, passwordBcrypt: x}]`:                   "passwordBcrypt",
		`users: [{name: u, token: t, tables: {a_OFFLINE: none}}]`: "without its type",

		`users: [{name: u, token: t, role: read, tables: {a_offline: {role: read, hide: [b]}}}]`: "without its type",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAMistypedSecretIsNotQuoted(t *testing.T) {
	for _, text := range []string{
		`users: [{name: u, jwt: {secrets: hunter2}}]`,
		`users: [{name: u, jwt: hunter2-and-a-long-tail}]`,
		`users: [{name: u, password:hunter2}]`,
		`users: [{name: u, password: *hunter2}]`,
		`users: [{name: u, password: abc,hunter2}]`,
		`users: [{name: u, password: abc, hunter2 not found in: x}]`,
		`users: [{name: u, password: abc,hunter2,hunter2}]`,
		`users: [{name: u, password: !!int hunter2}]`,
		`users: [{name: u, jwt: !hunter2 x}]`,
		`users: [{name: u, jwt: {secrets: [a], issuer: a,hunter2}}]`,
		`users: [{name: u, passwordBcrypt: ` + strings.Repeat("Z", 60) + `}]`,
	} {
		_, err := Parse([]byte(text))
		if err == nil || strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "Z") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
