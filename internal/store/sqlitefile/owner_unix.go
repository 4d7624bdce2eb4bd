//go:build unix

package sqlitefile

import (
	"os"
	"path/filepath"
	"syscall"
)

// GiveToOwnerOf hands a file that root made to the owner of a database, or of its folder
// if it is missing, so that the relay's own user can still start.
func GiveToOwnerOf(database, file string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	info, err := os.Stat(database)
	if err != nil {
		if info, err = os.Stat(filepath.Dir(database)); err != nil {
			return err
		}
	}
	owner := info.Sys().(*syscall.Stat_t)
	return os.Lchown(file, int(owner.Uid), int(owner.Gid))
}

// MayOwn reports whether this process may make the file private, as a server does.
func MayOwn(info os.FileInfo) bool {
	return os.Geteuid() == 0 || int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
