// Package version names the build.
package version

import "runtime/debug"

// release is set with -ldflags "-X gaterelay/internal/version.release=1.2.3".
var release string

// String returns the release's number, or else what Go recorded of the source.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
