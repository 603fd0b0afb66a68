package keys

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
)

// A credential reads KIND_ID_SECRET. The id finds its one record with no search,
// and the kind lets a scanner for leaked secrets recognise it.
const (
	kindKey      = "hk"
	kindAuthCode = "hkg"
	kindAccess   = "hka"
	kindRefresh  = "hkr"
)

func credential(kind, id, secret string) string { return kind + "_" + id + "_" + secret }

func idOf(credential string) string { return part(credential, 1) }

// familyOf returns the first half of a refresh token's secret, which reads FAMILY_REST.
func familyOf(token string) string { return part(token, 2) }

// part returns the nth part of a credential, counting from 0, or "" if there is none.
func part(credential string, n int) string {
	if parts := strings.SplitN(credential, "_", n+2); len(parts) > n {
		return parts[n]
	}
	return ""
}

// digest is the hash that is stored in place of a secret. Secrets are random, so a slow hash would add nothing.
type digest string

func digestOf(secret string) digest {
	sum := sha256.Sum256([]byte(secret))
	return digest(hex.EncodeToString(sum[:]))
}

// matches is false for the empty digest.
func (d digest) matches(secret string) bool {
	return subtle.ConstantTimeCompare([]byte(d), []byte(digestOf(secret))) == 1
}
