package rig

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Release is the commit of a version that people may have run, and whose database every later one must open.
type Release string

// The releases, by the database format that each wrote.
const (
	Format1 Release = "a628e26"
	Format2 Release = "6ddced9"
)

// ErrNoHistory means that a commit cannot be had, as in a source archive or a shallow clone.
var ErrNoHistory = errors.New("this copy of the project lacks the git history")

// Build returns the release's programs. Since they never change, they are compiled once
// and kept in the user's cache folder. It changes nothing in the repository.
func (r Release) Build() (Binaries, error) {
	root, err := exec.Command("git", "rev-parse", "--show-toplevel").Output()
	if err != nil || exec.Command("git", "cat-file", "-e", string(r)+"^{commit}").Run() != nil {
		return Binaries{}, fmt.Errorf("%w of commit %s", ErrNoHistory, r)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Binaries{}, err
	}
	kept := filepath.Join(cache, "gate-relay", "releases", string(r)+"-"+runtime.GOOS+"-"+runtime.GOARCH)
	if !exists(kept) {
		err = r.compile(strings.TrimSpace(string(root)), kept)
	}
	return binariesIn(kept), err
}

// compile makes the folder appear whole or not at all.
func (r Release) compile(repository, folder string) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(folder), "building-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	source, built := filepath.Join(scratch, "source"), filepath.Join(scratch, "built")
	if err := r.export(repository, source); err != nil {
		return err
	}
	if _, err := build(source, built); err != nil {
		return err
	}
	err = os.Rename(built, folder)
	if exists(folder) { // perhaps from another test that was quicker
		return nil
	}
	return err
}

func (r Release) export(repository, folder string) error {
	archive := exec.Command("git", "archive", "--output", folder+".zip", string(r))
	archive.Dir = repository
	if output, err := archive.CombinedOutput(); err != nil {
		return fmt.Errorf("git archive: %w\n%s", err, output)
	}
	files, err := zip.OpenReader(folder + ".zip")
	if err != nil {
		return err
	}
	defer files.Close()
	return os.CopyFS(folder, files)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
