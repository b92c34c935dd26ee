package config

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Role is what an account may do.
type Role string

// The roles.
const (
	Admin  Role = "admin"
	Reader Role = "reader"
)

// User is an account of the router.
type User struct {
	Name, Password string
	// PasswordHash, where set, stands in place of Password.
	PasswordHash string
	Role         Role
	Rights
}

const hashRounds = 600_000

var (
	saltedHash = regexp.MustCompile(`^pbkdf2_sha256\$([1-9]\d{0,6})\$(\w+)\$[A-Za-z0-9+/]{43}=$`)
	nativeHash = regexp.MustCompile(`^\*[0-9A-Fa-f]{40}$`)
)

// HashPassword makes a password_hash, with a new salt.
func HashPassword(password string) (string, error) { return derive(password, rand.Text(), hashRounds) }

func derive(password, salt string, rounds int) (string, error) {
	key, err := pbkdf2.Key(sha256.New, password, []byte(salt), rounds, sha256.Size)
	return fmt.Sprintf("pbkdf2_sha256$%d$%s$%s", rounds, salt, base64.StdEncoding.EncodeToString(key)), err
}

func nativeDigest(password string) []byte {
	once := sha1.Sum([]byte(password))
	twice := sha1.Sum(once[:])
	return twice[:]
}

// NativeDigest is what mysql_native_password checks a client against. A salted hash gives none.
func (u User) NativeDigest() []byte {
	if u.PasswordHash == "" {
		return nativeDigest(u.Password)
	}
	if digest, err := hex.DecodeString(strings.TrimPrefix(u.PasswordHash, "*")); err == nil {
		return digest
	}
	return nil
}

// Accepts reports whether a password is the account's. With a salted hash it is slow on purpose.
func (u User) Accepts(password string) bool {
	if u.PasswordHash == "" {
		given, known := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(u.Password))
		return subtle.ConstantTimeCompare(given[:], known[:]) == 1
	}
	parts := saltedHash.FindStringSubmatch(u.PasswordHash)
	if parts == nil {
		return subtle.ConstantTimeCompare(nativeDigest(password), u.NativeDigest()) == 1
	}
	rounds, _ := strconv.Atoi(parts[1])
	hash, err := derive(password, parts[2], rounds)
	return err == nil && subtle.ConstantTimeCompare([]byte(hash), []byte(u.PasswordHash)) == 1
}

func readUsers(n *node, defaultDatabase string) ([]User, error) {
	items, err := n.list("users", `[{name: root, password: "${ROOT_PASSWORD}", role: admin}]`)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return []User{{Name: "root", Role: Admin}}, nil
	}
	var users []User
	for _, item := range items {
		user, err := readUser(item, defaultDatabase)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(users, func(u User) bool { return u.Name == user.Name }) {
			return nil, item.Errorf("user %s is listed twice; keep one", user.Name)
		}
		users = append(users, user)
	}
	return users, nil
}

func readUser(n *node, defaultDatabase string) (user User, err error) {
	fields, err := n.fields("a user", "name", "password", "password_hash", "role", "tables", "writes")
	if err != nil {
		return user, err
	}
	if fields["name"] == nil {
		return user, n.Errorf("a user has no name; add one, such as name: analyst")
	}
	if user.Name, err = fields["name"].word("a user's name"); err != nil {
		return user, err
	}
	what := "user " + user.Name
	if err := user.readPassword(what, n, fields["password"], fields["password_hash"]); err != nil {
		return user, err
	}
	user.Role = Reader
	if n := fields["role"]; n != nil {
		role, err := n.word(what + ": role")
		if err != nil {
			return user, err
		}
		if user.Role = Role(strings.ToLower(role)); user.Role != Admin && user.Role != Reader {
			return user, n.Errorf("%s: role %q is unknown; use %s or %s", what, role, Admin, Reader)
		}
	}
	if err := user.readTables(what, fields["tables"], defaultDatabase); err != nil {
		return user, err
	}
	err = user.readWrites(what, fields["writes"], defaultDatabase)
	return user, err
}

func (u *User) readPassword(what string, user, password, hash *node) (err error) {
	switch {
	case password == nil && hash == nil:
		return user.Errorf(`%s has no password; add one, or password: "" for none`, what)
	case hash == nil:
		u.Password, err = password.expand(what+": password", verbatim)
		return err
	case password != nil:
		return hash.Errorf("%s has both password and password_hash; keep one", what)
	}
	if u.PasswordHash, err = hash.word(what + ": password_hash"); err != nil {
		return err
	}
	if !saltedHash.MatchString(u.PasswordHash) && !nativeHash.MatchString(u.PasswordHash) {
		return hash.Errorf("%s: password_hash must be what kintsugi password prints, or MySQL's * and 40 hexadecimal digits", what)
	}
	return nil
}
