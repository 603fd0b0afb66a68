package safegit

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// appleStub looks for the developer tools' git each time it is started, which is slow.
	appleStub = "/usr/bin/git"
	// installationLifetime is how soon an upgrade of git is noticed.
	installationLifetime = 5 * time.Minute
)

// installation is what only git itself can say about where its parts lie.
type installation struct {
	program ports.Program
	// systemFiles hold the settings for all users.
	systemFiles []string
	// onPath is the program that was asked, and expires is when it will be asked again.
	onPath  string
	expires time.Time
}

// findGit looks for git on the PATH in every call, but seldom asks it about its installation.
func (r *Repository) findGit(ctx context.Context) (*installation, error) {
	program, err := r.opener.starter.Program("git")
	if errors.Is(err, ports.ErrNoProgram) || program.Batch {
		return nil, refusal.New(refusal.Unavailable, "git is not installed, or not on Hostkeep's PATH; ask the owner to install it")
	} else if err != nil {
		return nil, err
	}
	if known := r.opener.installation.Load(); known != nil && known.onPath == program.Target && !r.call.Now().After(known.expires) {
		return known, nil
	}
	found, err := r.askInstallation(ctx, program)
	if err == nil {
		r.opener.installation.Store(found)
	}
	return found, err
}

// askInstallation makes the only runs that are never confined. They are given no repository.
func (r *Repository) askInstallation(ctx context.Context, program ports.Program) (*installation, error) {
	found := &installation{program: program, onPath: program.Target, expires: r.call.Now().Add(installationLifetime)}
	starter, nothing := r.opener.starter, r.Scratch.join("none")
	env := starter.OwnerEnvironment("GIT_DIR="+nothing, "GIT_CONFIG_GLOBAL="+nothing)
	for _, name := range []string{"GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value := r.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	ask := func(arguments ...string) (string, error) {
		command := Command{r, ports.Command{Program: found.program, Arguments: arguments, Dir: r.Scratch.join(ScratchWorkTree), Env: env}}
		return command.Output(ctx)
	}
	if r.host.System == "darwin" && program.Target == appleStub {
		folder, err := ask("--exec-path")
		if err != nil {
			return nil, refusal.New(refusal.Unavailable, "git is not installed; ask the owner to run xcode-select --install")
		}
		if found.program, err = starter.Program(strings.TrimSpace(folder) + "/git"); err != nil {
			return nil, err
		}
	}
	listed, err := ask("config", "--list", "--show-origin", "--name-only", "--no-includes", "-z")
	for record := range strings.SplitSeq(listed, "\x00") {
		if file, ok := strings.CutPrefix(record, "file:"); ok && !slices.Contains(found.systemFiles, file) {
			found.systemFiles = append(found.systemFiles, file)
		}
	}
	return found, err
}
