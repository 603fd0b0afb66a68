package statedir

import (
	"fmt"
	"os"
	"path/filepath"
)

// checkOurs refuses a folder that holds files but is no state folder. Closing such
// a folder, say /tmp, to other users would break whatever uses it.
func checkOurs(folder string) error {
	entries, err := os.ReadDir(folder)
	if _, notOurs := os.Stat(filepath.Join(folder, "locks")); err != nil || len(entries) > 0 && notOurs != nil {
		return fmt.Errorf("%s is open to other users and holds other files; name a new or empty folder", folder)
	}
	return nil
}
