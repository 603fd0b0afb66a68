// Package update replaces the running program with a newer, signed release. It
// is internal, and only the command line imports it: no tool or route installs anything.
package update

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"strings"
	"time"

	"aead.dev/minisign"
	"golang.org/x/mod/semver"

	"github.com/hostkeep/hostkeep/core/fetch"
	"github.com/hostkeep/hostkeep/ports"
)

// These are fixed when a release is linked; no setting or variable changes them.
var (
	// location is the folder that holds the newest release's files.
	location string
	// redirectHosts are the other hosts, with commas between, that the location may hand a download to.
	redirectHosts string
	// publicKey is the release key, as minisign writes it.
	publicKey string
)

const (
	listName        = "checksums.txt"
	maxListBytes    = 1 << 20
	maxProgramBytes = 256 << 20
	downloadTimeout = 15 * time.Minute
)

// errNoKey is the answer of a build that has nothing to verify a release with.
var errNoKey = errors.New("this build has no release key, so it cannot update itself; get a newer one the way you got this one")

// Source is where releases come from, and what this build is.
type Source struct {
	Web                                ports.Web
	Location, RedirectHosts, PublicKey string
	Product, Version                   string
}

// ThisBuild returns the source that was fixed at build time.
func ThisBuild(web ports.Web, version string) Source {
	return Source{web, location, redirectHosts, publicKey, product, version}
}

// Release is a program that the release key vouches for.
type Release struct {
	Version      string
	name, sha256 string
}

// Newer returns the newest release, or nil if this build is that one. An older one is an error.
//
// What is signed is the list of checksums. A file's name in it holds the product,
// version and system, so no signed file can be passed off as another.
func (s Source) Newer(ctx context.Context) (*Release, error) {
	var key minisign.PublicKey
	if key.UnmarshalText([]byte(s.PublicKey)) != nil {
		return nil, errNoKey
	}
	list, err := s.get(ctx, listName, maxListBytes)
	if err != nil {
		return nil, err
	}
	signature, err := s.get(ctx, listName+".minisig", maxListBytes)
	if err != nil {
		return nil, err
	}
	if !minisign.Verify(key, list, signature) {
		return nil, errors.New("the release is not signed with this build's release key, so nothing was installed")
	}
	release, err := s.pick(list)
	if err != nil {
		return nil, err
	}
	switch order := semver.Compare(canonical(release.Version), canonical(s.Version)); {
	case !semver.IsValid(canonical(s.Version)):
		return nil, fmt.Errorf("this build's version, %s, cannot be compared with a release's", s.Version)
	case order < 0:
		return nil, fmt.Errorf("the release on offer, %s, is older than this build, %s, so nothing was installed",
			release.Version, s.Version)
	case order == 0:
		return nil, nil
	}
	return release, nil
}

func canonical(version string) string { return "v" + strings.TrimPrefix(version, "v") }

// pick finds the one line "SHA256  PRODUCT_VERSION_SYSTEM_PROCESSOR" that is for this build.
func (s Source) pick(list []byte) (*Release, error) {
	suffix := "_" + runtime.GOOS + "_" + runtime.GOARCH
	if runtime.GOOS == "windows" {
		suffix += ".exe"
	}
	var found []*Release
	for line := range bytes.Lines(list) {
		sum, name, _ := strings.Cut(strings.TrimSpace(string(line)), "  ")
		rest, ours := strings.CutPrefix(name, s.Product+"_")
		if version, fits := strings.CutSuffix(rest, suffix); ours && fits && semver.IsValid(canonical(version)) {
			found = append(found, &Release{version, name, sum})
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("the release does not have exactly one file named %s_VERSION%s, so nothing was installed", s.Product, suffix)
	}
	return found[0], nil
}

// Install downloads the release's program and, if it matches the signed checksum, puts it in the place of the one at path.
func (s Source) Install(ctx context.Context, release *Release, path string) error {
	program, err := s.get(ctx, release.name, maxProgramBytes)
	if err != nil {
		return err
	}
	if fmt.Sprintf("%x", sha256.Sum256(program)) != release.sha256 {
		return fmt.Errorf("%s does not match its signed checksum, so nothing was installed", release.name)
	}
	return swap(path, program)
}

func (s Source) get(ctx context.Context, name string, maxBytes int64) ([]byte, error) {
	base, err := url.Parse(s.Location)
	if err != nil {
		return nil, err
	}
	redirects := strings.FieldsFunc(s.RedirectHosts, func(r rune) bool { return r == ',' })
	hosts, err := fetch.ParseHosts(append(redirects, base.Host)...)
	if err != nil {
		return nil, err
	}
	rules := fetch.Rules{Hosts: hosts, MaxBytes: maxBytes, Timeout: downloadTimeout}
	body, _, err := fetch.Bytes(ctx, s.Web, rules, base.JoinPath(name).String())
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", name, err)
	}
	return body, nil
}
