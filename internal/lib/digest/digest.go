// Package digest hashes lists of texts. Stored grants, runs and packs hold these hashes, so the method must not change.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
)

// Of returns 64 hex digits that are equal only for equal lists. Each part is
// hashed alone first, so that moving text from one part to the next changes the result.
func Of(parts ...string) string {
	all := sha256.New()
	for _, part := range parts {
		one := sha256.Sum256([]byte(part))
		all.Write(one[:])
	}
	return hex.EncodeToString(all.Sum(nil))
}
