//go:build !unix

package sqlitefile

import "os"

// Only on Unix must a server own its files.

// GiveToOwnerOf does nothing here.
func GiveToOwnerOf(_, _ string) error { return nil }

// MayOwn is always true here.
func MayOwn(os.FileInfo) bool { return true }
