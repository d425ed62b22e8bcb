// Package password makes and reads SCRAM-SHA-256 verifiers, in PostgreSQL's format. No password can be had back from one.
package password

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

const (
	iterations = 4096
	saltBytes  = 16
)

var format = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,8}):([^$]+)\$([^:]+):(.+)$`)

// Verifier returns the verifier of a password, under a new salt.
func Verifier(password string) (string, error) {
	salt := make([]byte, saltBytes)
	if _, err := rand.Read(salt); err != nil {
		return "", err
	}
	stored, err := derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored.StoredKey), encode(stored.ServerKey)), err
}

func derive(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil { // As in PostgreSQL, a password that SASLprep refuses is taken as it is.
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	return client.GetStoredCredentialsWithError(factors)
}

// Matches reports whether a password is the one of a user's verifier. It takes as long for a user who has none.
func Matches(user, password, verifier string) bool {
	stored, isReal := Parse(verifier)
	if !isReal {
		stored = Decoy(user)
	}
	given, err := derive(password, stored.KeyFactors)
	return err == nil && isReal && subtle.ConstantTimeCompare(given.StoredKey, stored.StoredKey) == 1
}

// Parse returns what a verifier holds, if text is one.
func Parse(text string) (stored scram.StoredCredentials, ok bool) {
	parts := format.FindStringSubmatch(text)
	if parts == nil {
		return stored, false
	}
	var salt []byte
	var errs [4]error
	stored.Iters, errs[0] = strconv.Atoi(parts[1])
	salt, errs[1] = base64.StdEncoding.DecodeString(parts[2])
	stored.StoredKey, errs[2] = base64.StdEncoding.DecodeString(parts[3])
	stored.ServerKey, errs[3] = base64.StdEncoding.DecodeString(parts[4])
	stored.Salt = string(salt)
	return stored, errors.Join(errs[:]...) == nil && len(stored.StoredKey) == sha256.Size && len(stored.ServerKey) == sha256.Size
}

var decoySeed = rand.Text()

// Decoy returns credentials that no password matches. Their salt is the same whenever the name is, as a real user's would be.
func Decoy(user string) scram.StoredCredentials {
	salt, key := sha256.Sum256([]byte(decoySeed+user)), sha256.Sum256([]byte(rand.Text()))
	return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(salt[:saltBytes]), Iters: iterations}, StoredKey: key[:], ServerKey: key[:]}
}
